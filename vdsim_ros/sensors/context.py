"""What a sensor may look at while it measures."""

from dataclasses import dataclass
from functools import cached_property
from math import inf, pi
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from vdsim_ros.core.bodies import Floats, flat_rows
from vdsim_ros.core.state import STATE_WIDTH, State, state_from_row

if TYPE_CHECKING:
    from vdsim_ros.world.world import WorldSnapshot

# In place of a row of the body table. It differs from the owner of what is nobody's.
ON_NO_BODY = -2


@dataclass(eq=False)
class SensorContext:
    """The world as it was at the step of one sample, seen from the sensor."""

    snapshot: "WorldSnapshot"
    """Internal: the shapes and the bodies."""
    pose: Floats
    """Four rows in the world: the sensor's position, and then its x, y and z axes."""
    body_row: int = ON_NO_BODY
    """Internal: the agent's row in the body table."""
    noise_key: int = 0
    """Internal: the key of the sensor's random stream."""
    step: int = 0
    """The number of the sample's step."""
    time: float = 0.0
    """The simulation time of the sample [s]."""

    @property
    def state(self) -> State:
        """The true state of the sensor's agent."""
        row = flat_rows(self.snapshot.bodies)[self.body_row, :STATE_WIDTH]
        return state_from_row(tuple(row.tolist()))

    @cached_property
    def rng(self) -> np.random.Generator:
        """A generator for this sample alone, seeded by the scene, the agent, the name and the step.

        So its draws repeat in every run and after a restore, whichever other samples are read.
        """
        return np.random.default_rng([self.noise_key, self.step])

    def cast_rays(self, azimuths: ArrayLike, elevations: ArrayLike, max_range: float) -> Floats:
        """The distance to what each ray meets, with a row for each elevation. No hit is +inf.

        The angles are radians in the sensor's frame, in any order: azimuths turn from x toward y,
        and elevations toward z. Rays pass through the sensor's own agent.
        """
        from vdsim_ros.world.rays.casting import cast
        from vdsim_ros.world.rays.grid import NOTHING, angular_grid

        # The caster needs both in rising order, and within one turn.
        across, columns = np.unique((np.ravel(azimuths) + pi) % (2 * pi) - pi, return_inverse=True)
        up, rows = np.unique(np.ravel(elevations), return_inverse=True)
        if not (len(across) and len(up) and np.isfinite(across).all() and all(abs(up) <= pi / 2)):
            raise ValueError("expected finite azimuths, and elevations from -pi/2 to pi/2")
        if not 0 < max_range < inf:
            raise ValueError(f"expected a finite max_range above 0, found {max_range}")
        rays = angular_grid(across, up)
        hits = cast(self.snapshot, rays, self.pose, float(max_range), self.body_row)
        return np.where(hits.what == NOTHING, inf, hits.distance)[np.ix_(rows, columns)]
