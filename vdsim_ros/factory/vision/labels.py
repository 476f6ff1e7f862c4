"""The picture on top of a box."""

import numpy as np
import zxingcpp
from PIL import Image

from vdsim_ros.formats.images import Texture
from vdsim_ros.scene.factory.keys import Product

_MOST_TEXELS_ACROSS = 2048


def qr_label(text: str) -> Image.Image:
    """A QR code, at one pixel for each module, with the quiet zone."""
    code = zxingcpp.create_barcode(text, zxingcpp.BarcodeFormat.QRCode, ec_level="M")
    return Image.fromarray(np.array(code.to_image())).convert("RGBA")


def top_of(product: Product, label: Texture | str) -> Texture:
    """A box's top, with an image or a text's QR code in the middle, and its colour around."""
    if isinstance(label, str):
        image = qr_label(label)
    else:
        image = Image.frombytes("RGBA", (label.width, label.height), label.rgba)
    per_metre = max(image.size) / product.label_size
    width, height = (round(side * per_metre) for side in product.size[:2])
    top = Image.new("RGBA", (width, height))
    top.paste(image, ((width - image.width) // 2, (height - image.height) // 2))
    top.thumbnail((_MOST_TEXELS_ACROSS, _MOST_TEXELS_ACROSS))
    return Texture(top.width, top.height, top.tobytes())
