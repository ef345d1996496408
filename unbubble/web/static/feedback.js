// The buttons that like, dislike and hide an item, and those that take it back.

import { button, failure, toast } from "./dom.js";

export const KINDS = { like: ["Like", "Liked"], dislike: ["Dislike", "Disliked"], hide: ["Hide", "Hid"] };
const DOUBLE_PRESS = 700; // ms

// `refresh` draws `area` again. Another item then lies under the pointer, so a press that comes too soon is dropped.
export function feedbackOn(person, area, refresh) {
  let busy = false, pressed = -Infinity;

  async function change(work, done) {
    if (busy) return;
    busy = true;
    const at = [...area.querySelectorAll(".entry")].findIndex((card) => card.contains(document.activeElement));
    try {
      await work();
      toast(...done);
      await refresh();
      (area.querySelectorAll(".entry")[at] ?? area).focus({ preventScroll: true });
    } catch (error) {
      toast(failure(new Error(`That was not confirmed. ${error.message}`)));
    }
    busy = false;
  }
  const undo = (entry, label = "Undo") =>
    button("Undo", () => change(() => person.undo(entry), [`Took back your feedback on ${entry.title}.`]), { "aria-label": label });
  const press = (entry, kind) => (event) => {
    if (event.timeStamp - pressed < DOUBLE_PRESS) return;
    pressed = event.timeStamp;
    change(() => person.say(entry, kind), [`${KINDS[kind][1]} ${entry.title}. `, undo(entry)]);
  };
  const buttons = (entry) => Object.entries(KINDS).map(([kind, [label]]) => button(label, press(entry, kind), { "aria-label": `${label} ${entry.title}` }));
  return { buttons, undo };
}
