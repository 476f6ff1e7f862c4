"""Every experiment that yields checks, by the name under which the report places its table."""

from validation import commonroad, consistency, crashes, handling, ride, tires

EXPERIMENTS = {
    experiment.__name__: experiment
    for experiment in (
        handling.cornering,
        handling.coasting,
        handling.stopping,
        handling.slope_loads,
        handling.running_down,
        ride.frequencies,
        ride.flight,
        ride.road_heights,
        ride.rough_road_loads,
        crashes.impacts,
        tires.combined_slip,
        tires.relaxation,
        consistency.gentle_cornering,
        commonroad.comparison,
    )
}
