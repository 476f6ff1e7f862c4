# A factory's counters, as in summary.json, and what each of its parts is doing.

std_msgs/Header header  # simulation time
uint64 orders_issued
uint64 entered_line
uint64 delivered
uint64 contact_checks
uint64 amr_contacts
uint64 read_failures
uint64 arm_contacts
uint64 cargo_lost
Activity[] activities
