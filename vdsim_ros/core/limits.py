"""How much a scene may hold. Each is far above real use, and checked before memory is spent."""

# The limits of any YAML file. All but that on text hold for a Python dict too.
MAX_DEPTH = 40
MAX_LIST = 100_000
MAX_TEXT = 10_000
MAX_VALUES = 2_000_000

MAX_AGENTS = 20_000
MAX_AMRS = 500
MAX_CHANNELS = 2_000
MAX_SENSORS = 1_000
# Files and shapes that many agents name would otherwise multiply.
MAX_LISTED_IN_ALL = 3_000_000
MAX_PATH_POINTS_IN_ALL = 1_000_000
MAX_VERDICTS = 1_000_000
MAX_DELAYED_SAMPLES = 1_000_000
# Every pair of overlapping cars is a contact.
MAX_OVERLAPPING_CARS = 1_000
