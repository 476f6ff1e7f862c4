"""Counts and times an agent's laps. docs/guides/paths.md says which of them count.

A lap's progress follows the agent only while it is near its route. When it comes back, what it
has skipped is compared with what it has driven.
"""

from math import hypot

from vdsim_ros.core.bodies import Body, Record
from vdsim_ros.core.jit import inlined
from vdsim_ros.core.math.trig import clamp

# Fields of a track. These begin anew when the agent is put elsewhere.
LAP_IN_PROGRESS = (
    *("is_timed", "last_x", "last_y"),
    # In this lap: the route behind the agent, the part that it was not near, and its own way.
    *("progress", "missed", "driven", "is_cut"),
    # Where along the route `progress` ends, and what the agent has done since it was there.
    *("anchor", "away_m", "away_s", "has_strayed", "followed_elsewhere", "last_along"),
)
LAP_RESULTS = ("laps", "lap_start", "first_lap", "best_lap")
# An agent is near its route within the lesser of these, and always within its wheelbase.
_NEAR_M, _NEAR_PER_LENGTH = 10.0, 0.05
# In units of that distance: what it may gain inside a sharp corner, and by leaving the route;
# and how far it may fall back, or follow another stretch as if it were only crossing that.
_CORNER_GAIN, _STRAYING_GAIN, _CROSSING = 2.0, 0.5, 4.0
# A long circuit is wide too, so a car on the inside of its bends leaves the route and gains.
_STRAYING_GAIN_PER_LENGTH = 0.005
_MOST_MISSED, _LEAST_DRIVEN = 0.5, 0.85
# An open route counts as driven this near its end.
_ARRIVED_M = 0.5


@inlined
def start_lap(track: Record, body: Body) -> None:
    """Starts a lap where the agent is. One that is far from an open route has all of it ahead."""
    track.last_x, track.last_y, track.last_along = body.x, body.y, track.along
    track.anchor = track.along if track.closed or track.error <= _near(track) else 0.0


@inlined
def count_laps(track: Record, body: Body, time: float, dt: float) -> None:
    """Updates the lap after a step, once `along` and `error` are known."""
    if not track.is_timed:
        track.is_timed, track.lap_start = 1.0, time - dt
    step, near = hypot(body.x - track.last_x, body.y - track.last_y), _near(track)
    ahead = track.along - track.last_along
    track.last_x, track.last_y, track.last_along = body.x, body.y, track.along
    track.driven += step
    track.away_m += step
    track.away_s += dt
    if track.error > near:
        track.has_strayed, track.followed_elsewhere = 1.0, 0.0
        return
    reach = track.away_m + _most_gain(track, near)
    gain = track.along - track.anchor
    if track.closed:
        gain %= track.lap_length
        if gain > reach and track.lap_length - gain <= min(reach, _CROSSING * near):
            gain -= track.lap_length
    if gain <= reach:
        track.missed += track.has_strayed * max(gain, 0.0)
        _advance(track, gain, time, track.away_s / gain if gain > 0 else 0.0)
        return
    track.followed_elsewhere += step * (ahead > 0)
    if track.followed_elsewhere > _CROSSING * near:
        track.is_cut = 1.0
        _advance(track, gain, time, dt / step)


@inlined
def _near(track: Record) -> float:
    return float(max(min(_NEAR_M, _NEAR_PER_LENGTH * track.lap_length), track.wheelbase))


@inlined
def _most_gain(track: Record, near: float) -> float:
    """By how much its progress may exceed what the agent has driven since the anchor."""
    in_corner = _CORNER_GAIN * near
    if not track.has_strayed:
        return in_corner
    return clamp(_STRAYING_GAIN_PER_LENGTH * track.lap_length, _STRAYING_GAIN * near, in_corner)


@inlined
def _advance(track: Record, gain: float, time: float, s_per_m: float) -> None:
    """Moves the anchor to the agent, and ends the lap if that passes its end."""
    track.progress += gain
    past_line = track.progress - track.lap_length
    if not track.closed:
        if track.anchor < track.lap_length - _ARRIVED_M <= track.along and track.laps == 0:
            _end_lap(track, time)
    elif past_line >= 0:
        crossed, missed_of_next = time - past_line * s_per_m, track.has_strayed * past_line
        track.missed -= missed_of_next
        _end_lap(track, crossed)
        track.lap_start, track.missed = crossed, missed_of_next
        # A cut across the starting point spoils both laps.
        track.is_cut *= past_line > track.followed_elsewhere > 0
        track.progress = track.driven = past_line
    track.anchor = track.along
    track.away_m = track.away_s = track.has_strayed = track.followed_elsewhere = 0.0


@inlined
def _end_lap(track: Record, time: float) -> None:
    length = track.lap_length if track.closed else track.progress
    if track.is_cut or track.missed > _MOST_MISSED * length:
        return
    # On a tight route, a car cuts corners by its own size.
    if track.driven < _LEAST_DRIVEN * length - 2 * track.wheelbase:
        return
    lap = time - track.lap_start
    if track.laps == 0:
        track.first_lap = track.best_lap = lap
    track.best_lap = min(track.best_lap, lap)
    track.laps += 1
