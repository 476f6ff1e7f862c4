id: actuator.ideal
type: actuator
schema: actuator_v1
version: 1
label: No delay, lag or play
body: {}
