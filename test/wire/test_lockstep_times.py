"""In lockstep, no datagram carries the wall clock."""

import json
from contextlib import closing

import numpy as np
from builders import one_car
from sockets import Port

from vdsim_ros.core.drops import DropCounter
from vdsim_ros.core.state import STATE_WIDTH
from vdsim_ros.scene.loader import load_scene
from vdsim_ros.wire.endpoint import Endpoint, SampleSource
from vdsim_ros.wire.routing import UdpOptions, route
from vdsim_ros.wire.vds1 import decode_state


def test_every_template_has_the_simulations_time():
    port = Port()
    channels = [("state", "vds1"), ("state", "json"), ("state", "nmea_gga")]
    channels += [("sensor.gnss", "json"), ("sensor.gnss", "nmea_gga")]
    listed = [{"source": f"0.{s}", "template": t, "to": [port.address]} for s, t in channels]
    scene = load_scene(one_car(comms={"channels": listed}, rate=300), lockstep=True)
    time_ns = 18_301 * scene.timing.dt_ns
    with closing(Endpoint(scene, route(scene, UdpOptions()), DropCounter())) as endpoint:
        endpoint.send_states(np.zeros((1, STATE_WIDTH)), time_ns)
        for channel in endpoint.sensor_channels:
            endpoint.send_sample(channel, SampleSource(0, "gnss", "gnss"), time_ns / 1e9, [0.0] * 6)
    packet, state, state_gga, sample, sample_gga = (port.read() for _ in channels)
    stamps = [decode_state(packet).timestamp, json.loads(state)["t"], json.loads(sample)["t"]]
    assert [round(stamp * 1e9) for stamp in stamps] == [time_ns] * 3
    assert state_gga.split(b",")[1] == sample_gga.split(b",")[1] == b"000101.00"
