"""Saving the edited scene."""

import os
import threading
from copy import deepcopy
from functools import partial
from pathlib import Path

from vdsim_ros.core.errors import RunError, SceneError
from vdsim_ros.formats.user_text import file_stem
from vdsim_ros.view.context import ViewContext
from vdsim_ros.view.draft import Edits, Keys
from vdsim_ros.view.panels import html
from vdsim_ros.view.saving import checked_scene, target_file, write_scene

_SAVED_S = 30.0
_MOST_DOUBTS = 5


class SavePanel:
    """The result is announced over the picture, since the panel's end may be out of sight."""

    def __init__(self, context: ViewContext) -> None:
        self._context, page = context, context.page
        stem = file_stem(f"my_{context.running.keys['id'].removeprefix('scene.')}")
        self._status = page.gui.add_html("")
        self._name = page.gui.add_text("File name", f"{stem}.yaml")
        self._button = page.button("Save", self._save)
        page.button(
            "Discard the edits",
            partial(
                page.ask, "Discard all edits, and start again?", "Discard", context.draft.discard
            ),
            color="gray",
        )

    def update(self) -> None:
        unsaved = "" if self._context.draft.is_saved else html.note("There are unsaved edits.")
        if undone := self._context.draft.undone():
            words = f"The simulation lacks the edits of {', '.join(undone[:10])}."
            unsaved += html.note(f"{words} Save writes them, and Reset applies them.")
        self._status.content = html.note(f"Scenes are saved in {self._context.folder}") + unsaved

    def _save(self) -> None:
        try:
            file = target_file(self._context.folder, self._name.value)
        except SceneError as error:
            self._refuse(str(error))
            return
        if os.path.lexists(file):
            self._context.page.ask(
                f"{file} exists. Replace it?", "Replace", partial(self._begin, file, replace=True)
            )
        else:
            self._begin(file, replace=False)

    def _begin(self, file: Path, *, replace: bool) -> None:
        draft = self._context.draft
        work = (
            file,
            draft.scene_keys(),
            deepcopy(draft.edits),
            self._context.source_file(),
            replace,
        )
        self._button.disabled = True
        self._context.page.announce("Saving", f"Checking {file.name}…", "gray")
        threading.Thread(target=self._write, args=work, daemon=True).start()

    def _write(
        self, file: Path, keys: Keys, edits: Edits, source: Path | None, replace: bool
    ) -> None:
        try:
            text, doubts = checked_scene(keys, source)
            write_scene(file, text, replace=replace)
        except (SceneError, RunError, OSError) as error:
            self._context.page.later(partial(self._refuse, str(error)))
        else:
            self._context.page.later(partial(self._confirm, file, edits, doubts))

    def _refuse(self, reason: str) -> None:
        self._button.disabled = False
        self._context.page.announce("Not saved", reason, "red")

    def _confirm(self, file: Path, edits: Edits, doubts: list[str]) -> None:
        self._button.disabled = False
        self._context.draft.mark_saved(edits)
        if doubts:
            more = f"; and {len(doubts) - _MOST_DOUBTS} more" * (len(doubts) > _MOST_DOUBTS)
            words = f"Saved {file}, but {'; '.join(doubts[:_MOST_DOUBTS])}{more}"
            self._context.page.announce("The scene has problems", words, "orange")
        else:
            self._context.page.announce("Done", f"Saved {file}", "green", _SAVED_S)
