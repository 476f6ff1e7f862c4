"""`vdsim-ros check` of a file that a scene names, by itself. Each check returns a few facts."""

from collections.abc import Callable
from copy import copy
from pathlib import Path
from typing import Any

from pydantic import create_model

from vdsim_ros.formats.autoware.calibration import FramePose
from vdsim_ros.formats.autoware.projection import projection_keys, read_projection
from vdsim_ros.formats.schema import Schema, not_supported, read_schema
from vdsim_ros.formats.source_value import Report, SourceValue, source_value_of
from vdsim_ros.scene.agents.amr import AmrParams
from vdsim_ros.scene.agents.sensors import read_noise_file
from vdsim_ros.scene.agents.vehicle_info import resized
from vdsim_ros.scene.driving.paths import PathReader, Route
from vdsim_ros.scene.factory.arms import ArmModel
from vdsim_ros.scene.factory.line import read_line
from vdsim_ros.scene.files import other_programs
from vdsim_ros.scene.files.catalog import Catalog
from vdsim_ros.scene.files.finder import Finder, is_file
from vdsim_ros.scene.keys import Solver
from vdsim_ros.scene.vdsim.actuators import Actuators
from vdsim_ros.scene.vdsim.car import read_car
from vdsim_ros.scene.vdsim.hardpoints import Hardpoints
from vdsim_ros.scene.vdsim.powertrain import Powertrain
from vdsim_ros.scene.vdsim.tires import read_tire
from vdsim_ros.scene.vdsim.vehicle import Part, VehicleResolver
from vdsim_ros.scene.world.maps import read_map, read_occupancy_map
from vdsim_ros.scene.world.obstacles import ObstacleReader
from vdsim_ros.world.ground.roughness import rms_height

Facts = dict[str, Any]


def _written(keys: Schema) -> Facts:
    return keys.model_dump(mode="json", exclude_unset=True, exclude_none=True, by_alias=True)


def _piece_of(schema: type[Schema]) -> type[Schema]:
    """The schema of a part, which may leave any of the keys to the other parts."""
    fields: dict[str, Any] = {}
    for name, field in schema.model_fields.items():
        fields[name] = (field.annotation, optional := copy(field))
        optional.default = None
    return create_model(schema.__name__, __base__=Schema, **fields)


def _route(route: Route) -> Facts:
    return {"points": len(route.points), "closed": route.closed}


class FileCheck:
    """Reads one file with the reader that a scene would use. Raises SceneError."""

    def __init__(self, path: Path, report: Report) -> None:
        self._path, self._report = path, report
        self.finder = Finder(path)
        self._name = source_value_of(path)

    def facts(self, kind: str) -> Facts:
        tir_keys = {"backend": "mf2002", "tir_path": self._path}
        checks: dict[str, Callable[[], Facts]] = {
            "part": self._part,
            "vehicle": lambda: self._car_part(self._keys),
            "AMR": lambda: self._checked(_piece_of(AmrParams), self._keys),
            "tire": lambda: self._tire(self._keys),
            "tire property file": lambda: self._tire(source_value_of(tir_keys)),
            "actuator": lambda: self._checked(Actuators, self._keys),
            "linkage": lambda: self._checked(Hardpoints, self._keys),
            "arm": self._arm,
            "road": self._road,
            "map": lambda: self._map(self._name),
            "path": lambda: _route(PathReader(self.finder, self._report).read(self._name)),
            "noise model": lambda: _written(read_noise_file(self._keys, self.finder, self._report)),
            "solver": lambda: self._checked(Solver, self._keys),
            "catalog manifest": self._manifest,
            "production line": self._line,
            "obstacle": self._obstacle,
            other_programs.NAV2_MAP: self._occupancy_map,
            other_programs.PROJECTOR: self._projection,
            other_programs.VEHICLE_INFO: self._vehicle_info,
            other_programs.CALIBRATION: self._calibration,
        }
        return checks[kind]()

    @property
    def _keys(self) -> SourceValue:
        return self.finder.load(self._name)

    def _checked(self, schema: type[Schema], keys: SourceValue) -> Facts:
        return _written(read_schema(schema, keys, self._report))

    def _part(self) -> Facts:
        part = read_schema(Part, self._keys, self._report)
        about, body, schema = {"id": part.id, "type": part.type}, part.body, part.part_schema
        if part.type == "module":
            raise self._keys.error_at("type", not_supported("native plug-ins"))
        if part.type in ("sensor_suite", "susp_topology"):
            self._report.no_effect(body, f"in a part of type {part.type}", warn=True)
            return about
        if part.type == "tire":
            return about | self._tire(body)
        if part.type == "actuator":
            return about | self._checked(Actuators, body)
        if schema.startswith("amr_"):
            return about | self._checked(_piece_of(AmrParams), body)
        if not schema.startswith("kinematics"):
            return about | self._car_part(body)
        if not (file := self._report.known(body, ["path"]).get("path")):
            raise body.error_at("path", "missing; it names the file of hardpoints")
        return about | {"linkage": self._checked(Hardpoints, self.finder.load(file))["type"]}

    def _car_part(self, body: SourceValue) -> Facts:
        """Engine and gearbox may come from two parts. What it does not set takes its default."""
        keys = VehicleResolver(self.finder, self._report).parameters(body)
        facts = {key: entry.plain() for key, entry in keys.items()}
        if (powertrain := keys.get("powertrain")) and not powertrain.get("engine"):
            self._checked(_piece_of(Powertrain), keys.pop("powertrain"))
        read_car(body.holding(keys), self._report)
        return facts

    def _tire(self, keys: SourceValue) -> Facts:
        tire = read_tire(keys, self.finder, self._report)
        load = tire.tir.FNOMIN * tire.tir.LFZO if tire.tir else tire.Fz_nominal
        along, across = tire.slip_stiffness(load)
        return {
            "backend": tire.backend,
            "nominal load [N]": load,
            "peak friction in traction": tire.traction_mu,
            "slip stiffness [N]": along,
            "cornering stiffness [N/rad]": across,
        }

    def _arm(self) -> Facts:
        arm = read_schema(ArmModel, self._keys, self._report)
        return {"id": arm.id, "payload [kg]": arm.payload_kg}

    def _road(self) -> Facts:
        surface = SourceValue({"surface": SourceValue({"ref": self._keys})})
        return self._map(SourceValue({"road": surface}))

    def _map(self, reference: SourceValue) -> Facts:
        road = read_map(reference, self.finder, self._report)
        facts: Facts = {"mu": 1.0 if road.mu is None else road.mu}
        facts["roughness [mm RMS]"] = rms_height(road.psd) * 1000 if road.psd else 0.0
        return facts | (_route(road.line) if road.line else {})

    def _manifest(self) -> Facts:
        """A missing file only matters to a scene that uses it."""
        catalog = Catalog(self.finder, self._report)
        listings = catalog.listed_in(self._path)
        for name, listing in listings.items():
            if listing.line and not is_file(listing.path):
                self._report.warn(listing.line, f"the file of '{name}' is missing: {listing.path}")
            else:
                catalog.open(name, listing)
        kinds = [listing.kind for listing in listings.values()]
        return {"parts": kinds.count("part"), "blueprints": kinds.count("blueprint")}

    def _line(self) -> Facts:
        line = read_line(self._path)
        return {"steps": len(line.steps), "target cycle [s]": line.target_cycle or "none"}

    def _obstacle(self) -> Facts:
        """An obstacle that is to be spawned gets its place from the request."""
        keys = self._keys.holding(source_value_of({"pos": [0, 0, 0]}).value | self._keys.value)
        obstacle = ObstacleReader(self.finder, self._report).read(keys, self._path.stem)
        return {"shape": obstacle.shape, "size [m]": obstacle.size}

    def _occupancy_map(self) -> Facts:
        grid = read_occupancy_map(self._name, self.finder, self._report)
        size = {"cells": [grid.width, grid.height], "resolution [m]": grid.resolution}
        return size | {"pieces of wall": len(grid.walls)}

    def _projection(self) -> Facts:
        projection = read_projection(self._keys, self._report)
        return projection_keys(projection) if projection else {"projector_type": "Local"}

    def _vehicle_info(self) -> Facts:
        car = resized(SourceValue({}), self._keys, self._report).plain()
        return {key: car[key] for key in ("wheelbase", "track_front", "body_width", "body_height")}

    def _calibration(self) -> Facts:
        """A kit's file does not reach base_link by itself, so each frame is given in its parent."""
        return {
            f"{child} in {parent}": self._checked(FramePose, pose)
            for parent, children in self._keys.items().items()
            for child, pose in children.without_remarks().items().items()
        }
