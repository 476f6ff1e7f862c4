"""Small mesh files, and Embree, which judges our rays against triangles."""

from pathlib import Path

import numpy as np
import pytest
from builders import write
from transforms3d.euler import euler2mat

# A square of 1 m in the plane x = 0. Seen from -x, an image on it is upright and not mirrored.
SQUARE = np.array([(0, 0.5, -0.5), (0, -0.5, -0.5), (0, -0.5, 0.5), (0, 0.5, 0.5)])
SQUARE_UV = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


def mesh(file, pos=(0, 0, 0), **keys):
    return {"shape": "mesh", "file": str(file), "pos": list(pos), **keys}


def lines(word, rows):
    return "".join(f"{word} {' '.join(map(str, row))}\n" for row in np.asarray(rows).tolist())


def save_obj(name, vertices, faces):
    return write(Path(name), lines("v", vertices) + lines("f", np.add(faces, 1)))


def save_square(name, material, repeats=1):
    """An OBJ file of the square, and an MTL file beside it with this material."""
    file = Path(name)
    write(file.with_suffix(".mtl"), f"newmtl paint\n{material}\n")
    corners = lines("v", SQUARE) + lines("vt", SQUARE_UV * repeats)
    return write(file, f"mtllib {file.stem}.mtl\n{corners}usemtl paint\nf 1/1 2/2 3/3 4/4\n")


def triangles_of(obstacles):
    """The corners of all solid meshes, in the world."""
    found = []
    for obstacle in obstacles:
        for part in (part for part in obstacle.parts if part.mesh and part.solid):
            own = part.mesh.vertices * part.scale @ euler2mat(*part.rpy).T + part.pos
            found.append((own @ euler2mat(*obstacle.rpy).T + obstacle.pos)[part.mesh.triangles])
    return np.concatenate(found)


def embree_distances(triangles, origin, rays):
    """In lengths of each ray; infinite for a miss."""
    pytest.importorskip("embreex")
    from embreex import mesh_construction, rtcore_scene

    scene = rtcore_scene.EmbreeScene()
    mesh_construction.TriangleMesh(scene, (triangles - origin).astype(np.float32))
    found = scene.run(np.zeros_like(rays, np.float32), rays.astype(np.float32), output=1)
    return np.where(found["primID"] < 0, np.inf, found["tfar"])
