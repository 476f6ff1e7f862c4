"""Whether the pages keep up. A browser queues what it cannot draw, and so falls behind."""

import threading
import time
from contextlib import suppress
from math import inf

import viser

_LAG_S, _ASKING_S, _GIVE_UP_S = 0.1, 0.1, 5.0


class Pacing:
    """Each page is asked a question, which it answers once it has shown all that came before."""

    def __init__(self, server: viser.ViserServer) -> None:
        self._server = server
        self._asked_at: dict[int, float] = {}
        server.on_client_connect(self._begin)

    @property
    def is_wanted(self) -> bool:
        """Whether any page is ready for another frame. A hidden one is not."""
        return any(time.monotonic() - asked < _LAG_S for asked in list(self._asked_at.values()))

    def _begin(self, client: viser.ClientHandle) -> None:
        threading.Thread(target=self._ask, args=[client], daemon=True).start()

    def _ask(self, client: viser.ClientHandle) -> None:
        while client.client_id in self._server.get_clients():
            self._asked_at[client.client_id] = time.monotonic()
            with suppress(TimeoutError, RuntimeError):
                client.local_storage.get_item("vdsim_ros", timeout=_GIVE_UP_S)
                self._asked_at[client.client_id] = inf
            time.sleep(_ASKING_S)
        self._asked_at.pop(client.client_id, None)
