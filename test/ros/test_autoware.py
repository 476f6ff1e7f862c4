"""A client with Autoware's names, types and QoS."""

from math import cos, hypot, pi, sin, tan

import pynmea2
import pytest
from builders import one_car
from pytest import approx
from sockets import Port

pytest.importorskip("autoware_vehicle_msgs", reason="this installation lacks Autoware's messages")

from autoware_control_msgs.msg import Control
from autoware_vehicle_msgs import msg as avm
from autoware_vehicle_msgs.srv import ControlModeCommand
from geometry_msgs.msg import PoseWithCovarianceStamped, TwistStamped
from nav_msgs.msg import Odometry
from probe import links, pose_at, stamp_ns, yaw_of
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import NavSatFix, PointCloud2
from tf2_msgs.msg import TFMessage

GEARS = avm.GearCommand
WHEELBASE = 2.79


class Stack:
    """Every topic is reliable and volatile, with a depth of 1."""

    def __init__(self, probe):
        self.probe, self._publishers = probe, {}
        self._heard = {
            name: probe.listen(kind, f"/vehicle/status/{name}", depth=1)
            for name, kind in {
                "velocity_status": avm.VelocityReport,
                "steering_status": avm.SteeringReport,
                "gear_status": avm.GearReport,
                "control_mode": avm.ControlModeReport,
            }.items()
        }
        self.states = probe.listen(Odometry, "/localization/kinematic_state", depth=1)
        probe.until(lambda: self.states and all(self._heard.values()))

    def __getattr__(self, name):
        return self._heard[name][-1]

    @property
    def place(self):
        pose = self.states[-1].pose.pose
        return pose.position.x, pose.position.y, yaw_of(pose.orientation)

    @property
    def speed(self):
        return self.velocity_status.longitudinal_velocity

    def send(self, topic, message):
        if topic not in self._publishers:
            self._publishers[topic] = self.probe.publisher(type(message), topic)
        self._publishers[topic].publish(message)

    def shift(self, gear, topic="/control/command/gear_cmd"):
        self.probe.until(
            lambda: self.gear_status.report == gear or self.send(topic, GEARS(command=gear))
        )

    def drive(self, accel, steer, until, topic="/control/command/control_cmd"):
        control = Control()
        # The stock model reads no velocity.
        control.longitudinal.velocity, control.longitudinal.acceleration = -99.0, float(accel)
        control.lateral.steering_tire_angle = float(steer)
        self.probe.until(lambda: until() or self.send(topic, control))

    def after(self, seconds):
        """A condition, on the simulation's clock."""
        end_ns = stamp_ns(self.states[-1].header.stamp) + seconds * 1e9
        return lambda: stamp_ns(self.states[-1].header.stamp) >= end_ns

    def put(self, *pose, frame="map", until):
        message = PoseWithCovarianceStamped()
        message.header.frame_id, message.pose.pose = frame, pose_at(*pose)
        self.probe.until(lambda: until() or self.send("/initialpose3d", message))


def test_a_car_pulls_away_corners_stops_and_reverses_into_a_bay(up, probe):
    up("autoware", time_scale=3)
    car = Stack(probe)
    start = car.place
    car.drive(1, 0, car.after(1))
    assert (car.gear_status.report, car.place) == (GEARS.PARK, approx(start, abs=1e-3))

    car.shift(GEARS.DRIVE)
    car.drive(1, 0, lambda: car.speed > 3)
    car.drive(0, 0.2, lambda: car.steering_status.steering_tire_angle > 0.1999)
    assert car.velocity_status.heading_rate == approx(car.speed * tan(0.2) / WHEELBASE, rel=0.06)

    car.drive(-10, 0, lambda: abs(car.speed) < 1e-3)
    car.drive(-10, 0, car.after(1))
    x, y, yaw = car.place
    car.drive(-10, 0, car.after(1))
    assert car.place == approx((x, y, yaw), abs=1e-3)

    car.shift(GEARS.REVERSE)
    car.drive(-1, -0.5, lambda: car.steering_status.steering_tire_angle < -0.499)
    car.drive(0.5, -0.5, lambda: car.speed < -1)
    car.drive(0, -0.5, lambda: (car.place[2] - yaw) % (2 * pi) > pi / 2 and car.place[2] != yaw)
    car.shift(GEARS.PARK)
    car.drive(1, -0.5, lambda: abs(car.speed) < 1e-3)
    # It has backed round a circle whose centre lay to its right.
    radius = WHEELBASE / tan(0.5)
    centre = (x + radius * sin(yaw), y - radius * cos(yaw))
    assert hypot(car.place[0] - centre[0], car.place[1] - centre[1]) == approx(radius, rel=0.06)


def test_an_initial_pose_places_the_car_and_the_ground_and_gnss_follows_the_map(up, probe):
    receiver = Port()
    sensors = [
        {"id": "gnss", "type": "gnss", "mount": [0, 0, 0], "rate": 10},
        {"id": "lidar", "type": "lidar", "params": {"channels": 2, "beams": 30}},
    ]
    channels = [{"source": "0.sensor.gnss", "template": "nmea_gga", "to": [receiver.address]}]
    agent = {"ros": {"profile": "autoware", "initial_gear": "DRIVE"}}
    top = {"projection": "autoware/map_projector_info.yaml", "comms": {"channels": channels}}
    program = up(one_car(5, agent=agent, sensors=sensors, **top))
    car, tf = Stack(probe), probe.listen(TFMessage, "/tf", depth=100)
    car.put(1, 2, frame="lidar", until=lambda: "its frame is 'lidar', not map" in program.output)
    car.put(81000, 50000, 1.0, 40, until=lambda: car.place[0] > 80000)
    assert (*car.place, car.states[-1].pose.pose.position.z) == approx(
        (81000, 50000, 1, 40), abs=1e-6
    )
    assert car.states[-1].twist.twist.linear.x == approx(0, abs=1e-6)
    probe.until(lambda: tf and links(tf)["base_link"].transform.translation.z == approx(40))

    fixes = probe.listen(NavSatFix, "/sensing/gnss/ublox/nav_sat_fix", depth=1)
    clouds = probe.listen(
        PointCloud2, "/sensing/lidar/top/pointcloud_raw_ex", qos=qos_profile_sensor_data
    )
    probe.until(lambda: fixes and clouds)
    expected = (35.68673070920, 139.68486902258, 40)  # from GeoConvert
    assert (fixes[-1].latitude, fixes[-1].longitude, fixes[-1].altitude) == approx(
        expected, abs=1e-8
    )
    assert clouds[-1].width == 30
    receiver.drain()
    gga = pynmea2.parse(receiver.read().decode())
    assert (gga.latitude, gga.longitude, gga.altitude) == approx(expected, abs=1e-5)

    twist = TwistStamped()
    twist.twist.linear.x = 7.0
    probe.until(lambda: car.speed > 6.5 or car.send("/simulation/input/initialtwist", twist))
    x, y, _ = car.place
    assert (x - 81000) * sin(1) == approx((y - 50000) * cos(1), abs=1e-3)


def test_modes_engage_and_lights(up, probe):
    up("autoware", time_scale=2)
    car = Stack(probe)
    lights = [
        (
            probe.listen(report, f"/vehicle/status/{name}_status", depth=1),
            f"/control/command/{name}_cmd",
            command,
        )
        for name, report, command in (
            ("turn_indicators", avm.TurnIndicatorsReport, avm.TurnIndicatorsCommand),
            ("hazard_lights", avm.HazardLightsReport, avm.HazardLightsCommand),
        )
    ]

    def request(mode):
        return probe.call(ControlModeCommand, "/control/control_mode_request", mode=mode).success

    assert (request(2), car.control_mode.mode) == (False, avm.ControlModeReport.AUTONOMOUS)
    car.shift(GEARS.DRIVE)
    assert request(avm.ControlModeReport.MANUAL)
    probe.until(lambda: (car.control_mode.mode, car.gear_status.report) == (4, GEARS.PARK))
    car.shift(GEARS.DRIVE, "/vehicle/command/manual_gear_command")
    car.drive(1, 0, lambda: car.speed > 1, "/vehicle/command/manual_control_cmd")

    def is_frozen():
        return car.states[-1].pose == car.states[-2].pose

    probe.until(lambda: is_frozen() or car.send("/vehicle/engage", avm.Engage(engage=False)))
    place = car.place
    probe.until(car.after(0.5))
    assert (car.place, car.speed > 1) == (place, True)
    probe.until(lambda: not is_frozen() or car.send("/vehicle/engage", avm.Engage(engage=True)))

    for reports, topic, kind in lights:
        assert reports == []
        for command, report in ((2, 2), (kind.NO_COMMAND, kind.DISABLE)):
            probe.send_until(
                topic, kind(command=command), lambda r=reports, v=report: r and r[-1].report == v
            )
