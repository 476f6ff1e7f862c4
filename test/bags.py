"""Reads bags with the `mcap` library, which shares nothing with the writer."""

from collections import defaultdict
from pathlib import Path

import yaml
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory


def information(folder):
    return yaml.safe_load(Path(folder, "metadata.yaml").read_text())["rosbag2_bagfile_information"]


def saved_s(folder):
    """How long a bag that is being recorded would be after a kill."""
    is_begun = Path(folder, "metadata.yaml").exists()
    return information(folder)["duration"]["nanoseconds"] / 1e9 if is_begun else 0


def records(folder):
    """Schema, channel and message, in the order of writing."""
    for name in information(folder)["relative_file_paths"]:
        with Path(folder, name).open("rb") as file:
            yield from make_reader(file).iter_messages(log_time_order=False)


def decoded(folder, *topics):
    """By topic, decoded from the definitions in the bag alone."""
    factory, messages = DecoderFactory(), defaultdict(list)
    for schema, channel, message in records(folder):
        if not topics or channel.topic in topics:
            messages[channel.topic].append(factory.decoder_for("cdr", schema)(message.data))
    return messages


def nanoseconds(message):
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec
