"""What runs in the page beside viser's own code, for what its server cannot ask for."""

# viser tries to reconnect every second, and drops the attempt before. Chromium delays each attempt
# by up to 5 s after a few have failed, so none would ever get through. A plain request has no such
# delay, so it finds out first whether the server is back.
_RECONNECTING = """
const notice = document.createElement("div");
notice.setAttribute("role", "status");
notice.style = `position: fixed; top: 35%; left: 50%; transform: translateX(-50%); z-index: 9999;
  padding: 20px 28px; border-radius: 8px; background: #333a45; color: white; font: 18px sans-serif`;
notice.textContent = "The simulator has gone. This page comes back when it is started again.";

window.Worker = class extends Worker {
  constructor(...words) {
    super(...words);
    const retry = () => fetch("/is-there", {cache: "no-store"}).then(
      () => super.postMessage({type: "retry"}),
      () => setTimeout(retry, 500),
    );
    this.addEventListener("message", ({data}) => {
      if (data?.type == "connected") notice.remove();
      if (data?.type == "closed") {
        document.body.append(notice);
        data.versionMismatch ? location.reload() : setTimeout(retry, 500);
      }
    });
  }
  postMessage(message, ...more) {
    if (message?.type != "retry") super.postMessage(message, ...more);
  }
};
"""

# viser ignores a key while any control has the focus. So each driving key is sent again from the
# top of the page, unless it is a letter of a text. An O in a text goes on as Shift+O.
_KEYS = """
const press = (key, code, shiftKey = false) => document.documentElement.dispatchEvent(
  new KeyboardEvent("keydown", {key, code, shiftKey}));
const NUMBER_BOX = "[inputmode=decimal], [inputmode=numeric]";
const isList = box => box?.matches?.("input[aria-haspopup=listbox]");
const takesLetters = box => isList(box)
  ? box.hasAttribute("data-expanded")
  : box.matches?.(`textarea, input:not([type=checkbox], ${NUMBER_BOX})`);

addEventListener("keydown", event => {
  if (!event.isTrusted || event.ctrlKey || event.altKey || event.metaKey) return;
  if (event.key == "Escape") press("Escape", "Escape");
  // On a keyboard without Latin letters, the key's place counts.
  const letter = /^[ -~]$/.test(event.key) ? event.key : event.code.replace(/^Key/, "");
  if (!/^[ijklor]$/i.test(letter)) return;
  const key = [letter.toLowerCase(), `Key${letter.toUpperCase()}`];
  if (!takesLetters(event.target)) {
    event.preventDefault();
    event.stopPropagation();
    press(...key);
  } else if (key[0] == "o") {
    press(...key, true);
  }
}, true);

// A list that kept the focus would take the camera's keys as a search, and show a search that was
// given up in place of its choice.
addEventListener("keydown", ({key, target}) => {
  if (key == "Escape" && isList(target)) setTimeout(() => target.blur());
}, true);
addEventListener("click", ({target}) => {
  const box = document.activeElement;
  if (target.closest?.("[role=option]") && isList(box)) setTimeout(() => box.blur());
}, true);
"""

# viser brings a number into its range only when its box is left. Until then, the box would show a
# number that is not in force.
_NUMBERS = """
addEventListener("keydown", ({key, target}) => {
  if (key == "Enter" && target.matches?.(NUMBER_BOX)) target.blur();
}, true);
"""

# The server is not told which tab is shown. Escape ends what waits for a click in the picture.
_TABS = """
new MutationObserver(changes => {
  if (changes.some(({target}) => target.matches("[role=tab]"))) press("Escape", "Escape");
}).observe(document.documentElement, {subtree: true, attributeFilter: ["aria-selected"]});
"""

# A handle is drawn over everything, so it must get the mouse before what lies nearer. The name of
# its node ends in "handle".
_HANDLES = """
const handlesFirst = hits => {
  const parts = new Set();
  for (const [name, node] of Object.entries(window.__viserMutable.nodeRefFromName)) {
    if (name.endsWith("handle")) node?.traverse(part => parts.add(part));
  }
  return hits.sort((a, b) => parts.has(b.object) - parts.has(a.object));
};
addEventListener("pointermove", () => {
  const picture = window.__viserMutable?.scene?.__r3f?.root.getState();
  if (picture && picture.events.filter != handlesFirst) picture.setEvents({filter: handlesFirst});
}, true);
"""

SCRIPT = f"<script>{{{_RECONNECTING}{_KEYS}{_NUMBERS}{_TABS}{_HANDLES}}}</script>"
