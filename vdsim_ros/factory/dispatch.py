"""Sends the robots to the docks where they are needed, one to each at a time."""

from collections import Counter
from itertools import product
from math import dist, inf

from vdsim_ros.factory.arms.transfers import DOCKED_M
from vdsim_ros.factory.flow import next_hop
from vdsim_ros.factory.robots import FactoryRobots
from vdsim_ros.factory.state import ORDERS, Activity, Failure, Item, Job, State
from vdsim_ros.scene.agents.amr import Goal
from vdsim_ros.scene.factory.keys import ROBOTS, Dock, Factory, Station

# A dock passes to another robot only if that is this much nearer.
_HYSTERESIS_M = 3.0
# A robot that has been stuck for this long has failed to reach its dock, until it makes headway.
_STUCK_S, _HEADWAY_M = 3.0, 0.5
# Robots that have all failed try in turn, each for this long.
_RETRY_S = 30.0
# A box that needs longer to reach its belt's end gets a robot only if no other box needs one.
_SOON_S = 30.0


class Dispatcher:
    """Gives the robots their goals. They find their own way there."""

    def __init__(self, factory: Factory, state: State, robots: FactoryRobots) -> None:
        self._factory, self._state, self._robots = factory, state, robots

    def follow_agents(self) -> None:
        """Robots may have come or gone."""
        state, robots = self._state, self._robots
        robots.follow_agents()
        present = {*robots.names, *robots.others, *self._factory.names, ORDERS}
        state.activities = {who: a for who, a in state.activities.items() if who in present}
        state.jobs = {name: state.jobs.get(name, Job()) for name in robots.names}

    def dispatch(self) -> None:
        state, jobs, robots = self._state, self._state.jobs, self._robots
        for name, job in jobs.items():
            job.position = robots.deck(name)[:2]
            self._note_failure(name, job)
        stuck = {name: job.dock for name, job in jobs.items() if self._is_stuck(job)}
        self._assign_empty(self._assign_loaded())
        for name, dock_id in stuck.items():
            if jobs[name].dock != dock_id and (failure := jobs[name].failures.get(dock_id)):
                state.log("relieved", "", name, f"of its job at {dock_id}: {failure.reason}")
        goals = {name: robots.home(name) for name in jobs}
        for dock in self._factory.keys.docks:
            goals |= self._line_up(dock)
        for name, job in jobs.items():
            self._steer(name, job, goals[name])
            state.activities[name] = self._activity(name, job)
        state.activities |= {name: robots.activity(name) for name in robots.others}

    def _is_stuck(self, job: Job) -> bool:
        return self._state.time >= job.stuck_since + _STUCK_S

    def _note_failure(self, name: str, job: Job) -> None:
        now, (word, reason) = self._state.time, self._robots.activity(name)
        job.stuck_since = min(job.stuck_since, now) if word == "blocked" else inf
        if not (dock := self._factory.docks.get(job.dock)):
            return
        distance, failure = dist(job.position, dock.pos), job.failures.get(dock.id)
        if now >= max(job.stuck_since, job.sent_at) + _STUCK_S:
            job.failures[dock.id] = Failure(now, distance, reason)
        elif failure and (job.is_docked or distance < failure.distance - _HEADWAY_M):
            del job.failures[dock.id]

    def _assign_loaded(self) -> dict[str, Job]:
        """A loaded robot goes where its cargo must. Returns the jobs of those that are free."""
        state, free = self._state, {}
        for name, job in state.jobs.items():
            item = state.item_on(name)
            if (load := item.product if item else "") != job.load:
                job.load = load
                self._robots.load(name, self._factory.products.get(load))
            if job.is_docked and state.arm_at(job.dock):
                continue
            if item:
                hop = next_hop(self._factory, item)
                job.dock = hop.station.source if hop and hop.station else ""
            else:
                free[name] = job
        return free

    def _assign_empty(self, free: dict[str, Job]) -> None:
        """Each box that is coming gets the nearest free robot that has not failed at its dock."""
        state, unmet = self._state, []
        # A robot that is about to be loaded has its box, though that still lies on the belt.
        served = Counter(s.to for s in state.transfers.values() if "grip" in state.arms[s.arm].work)
        for dock in self._demand():
            served[dock.id] -= 1
            if served[dock.id] >= 0:
                continue
            ways = {
                name: dist(job.position, dock.pos) - _HYSTERESIS_M * (job.dock == dock.id)
                for name, job in free.items()
                if not (dock.id in job.failures or self._is_stuck(job))
            }
            if ways:
                free.pop(min(ways, key=ways.__getitem__)).dock = dock.id
            else:
                unmet.append(dock.id)
        _assign_retries(free, unmet)

    def _demand(self) -> list[Dock]:
        """For each box that has yet to board a robot, the dock at which it will.

        Each dock gets one robot before any gets a second, and else the oldest order comes first.
        """
        factory, state, ranked, ahead = self._factory, self._state, [], Counter[str]()
        for box, item in state.oldest_first():
            route = factory.routes.get((item.place, item.order.to), ())
            station = next((hop.station for hop in route if hop.to == ROBOTS), None)
            if station and not self._would_strand_robot(station, item):
                cause = state.standing_boxes.get(box)
                stands = cause is not None and cause.who not in state.jobs
                belt = factory.conveyors.get(item.place)
                is_far = belt and factory.last_stop(belt) - item.along > _SOON_S * belt.speed
                ranked.append(((stands, bool(is_far), ahead[station.to]), station.to))
                ahead[station.to] += 1
        return [factory.docks[dock] for _, dock in sorted(ranked, key=lambda pair: pair[0])]

    def _would_strand_robot(self, loading: Station, item: Item) -> bool:
        """A line that cannot unload must not take the robots from one that can."""
        factory, standing = self._factory, self._state.standing_stations
        return len(factory.unloaders) > 1 and factory.unloader(loading, item.order.to) in standing

    def _line_up(self, dock: Dock) -> dict[str, Goal]:
        """Loaded robots come first, since an empty one may wait long for its cargo.

        One that has failed to get there comes last; if it is loaded, only for a while.
        """
        state, at_dock = self._state, Goal(dock.pos[0], dock.pos[1], dock.yaw)

        def rank(name: str) -> tuple[bool, bool, bool, float]:
            job, failure = state.jobs[name], state.jobs[name].failures.get(dock.id)
            is_worked_on = job.is_docked and job.goal == at_dock and state.arm_at(dock.id)
            has_failed = failure and (not job.load or state.time < failure.time + _RETRY_S)
            way = dist(job.position, dock.pos) - _HYSTERESIS_M * (job.goal == at_dock)
            return not is_worked_on, bool(has_failed), not job.load, way

        bound = sorted((name for name, job in state.jobs.items() if job.dock == dock.id), key=rank)
        goals, queue = dict.fromkeys(bound[:1], at_dock), [Goal(*place) for place in dock.queue]
        goals |= {name: g for name in bound[1:] if (g := state.jobs[name].goal) and g in queue}
        newcomers = [name for name in bound if name not in goals]
        unused = [goal for goal in queue if goal not in goals.values()]
        return goals | dict(zip(newcomers, unused, strict=False))

    def _steer(self, name: str, job: Job, goal: Goal) -> None:
        state, navigator = self._state, self._robots.navigator(name)
        dock = self._factory.docks.get(job.dock)
        has_dock = dock is not None and (goal.x, goal.y) == dock.pos
        is_there = dist(job.position, (goal.x, goal.y)) <= DOCKED_M
        is_parked = not job.goal and not job.dock
        was_docked, stands = job.is_docked, not navigator.goals
        job.is_docked = has_dock and is_there and goal == job.goal and (stands or was_docked)
        if job.is_docked != was_docked:
            navigator.held_for = f"at {job.dock}" if job.is_docked else ""
            order = item.order.id if (item := state.item_on(name)) else ""
            state.log("docked" if job.is_docked else "departed", order, name, job.dock)
        if (goal != job.goal and not is_parked) or (has_dock and stands and not job.is_docked):
            job.goal, job.sent_at = goal, state.time
            navigator.set_goals([goal])

    def _activity(self, name: str, job: Job) -> Activity:
        if job.is_docked:
            if (arm := self._state.arm_at(job.dock)) and self._state.arms[arm].manual is None:
                return Activity("working")
            return Activity("waiting", f"nothing happens at {job.dock}")
        if (activity := self._robots.activity(name)).state != "idle":
            return activity
        if job.load and not job.dock:
            return Activity("blocked", "no station takes its cargo on")
        return Activity("waiting", f"{job.dock} is taken") if job.dock else Activity("idle")


def _assign_retries(free: dict[str, Job], docks: list[str]) -> None:
    """Where no sound robot is left, that one tries whose failure there is the oldest."""

    def failed_at(pair: tuple[str, str]) -> float:
        dock, job = pair[0], free[pair[1]]
        failure = job.failures.get(dock)
        return failure.time - _RETRY_S * (job.dock == dock) if failure else -inf

    while free and docks:
        dock, robot = min(product(dict.fromkeys(docks), free), key=failed_at)
        free.pop(robot).dock = dock
        docks.remove(dock)
    for job in free.values():
        job.dock = ""
