uint8 DISABLE=1
uint8 ENABLE=2
builtin_interfaces/Time stamp
uint8 report
