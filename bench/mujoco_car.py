"""A sedan in MuJoCo: a body on four sprung wheels, two steered and two driven."""

import time
from math import hypot

import mujoco
from peers import Trial

INTEGRATORS = ("RK4", "Euler", "implicitfast")
_SPEED, _RADIUS, _STEER = 15.0, 0.32, 0.03
_WHEEL = """
<body pos="{x} {y} -0.23">
  <joint type="slide" axis="0 0 1" stiffness="30000" damping="3000" springref="-0.11"/>
  {steering}
  <joint name="spin_{name}" axis="0 1 0"/>
  <geom type="sphere" size="0.32" mass="35" contype="1" conaffinity="0"/>
</body>"""
_MODEL = """
<mujoco>
  <option timestep="{step_s}" integrator="{integrator}"/>
  <worldbody>
    <geom type="plane" size="0 0 1" contype="0" conaffinity="1"/>
    <body pos="0 0 0.55">
      <freejoint/>
      <geom type="box" size="2.1 0.85 0.4" mass="1360" contype="0" conaffinity="0"/>
      {wheels}
    </body>
  </worldbody>
  <actuator>
    <position joint="steer_fl" kp="20000" kv="300"/><position joint="steer_fr" kp="20000" kv="300"/>
    <velocity joint="spin_rl" kv="50"/><velocity joint="spin_rr" kv="50"/>
  </actuator>
</mujoco>"""


def car_trial(integrator: str, step_s: float, seconds: float) -> Trial:
    """A steady turn at 15 m/s, in one call of `mj_step`, so that Python costs it nothing."""
    places = {"fl": (1.2, 0.78), "fr": (1.2, -0.78), "rl": (-1.5, 0.78), "rr": (-1.5, -0.78)}
    wheels = [
        _WHEEL.format(
            x=x, y=y, name=name, steering=f'<joint name="steer_{name}" axis="0 0 1"/>' * (x > 0)
        )
        for name, (x, y) in places.items()
    ]
    text = _MODEL.format(step_s=step_s, integrator=integrator, wheels="".join(wheels))
    model = mujoco.MjModel.from_xml_string(text)
    data = mujoco.MjData(model)
    data.qvel[0], data.ctrl = _SPEED, (_STEER, _STEER, _SPEED / _RADIUS, _SPEED / _RADIUS)
    for name in places:
        data.joint(f"spin_{name}").qvel = _SPEED / _RADIUS
    mujoco.set_mju_user_warning(lambda _: None)
    start = time.process_time()
    mujoco.mj_step(model, data, round(seconds / step_s))
    rate = seconds / (time.process_time() - start)
    return Trial(rate, hypot(*data.qvel[:2]), data.qvel[5])
