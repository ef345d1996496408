// Where the page is, kept in the address so that reload, Back and bookmarks work.

const OF_THE_PERSON = ["user", "guest", "like", "dislike", "hide", "diversity", "more", "where", "at_most", "repeats"];

export const here = () => new URLSearchParams(location.hash.slice(1));

function changed(place, changes) {
  for (const [name, value] of Object.entries(changes)) {
    place.delete(name);
    for (const one of [value].flat()) if (one != null && one !== "") place.append(name, one);
  }
  return `#${place}`;
}

// Another view for the same person.
export const linkTo = (changes) => changed(new URLSearchParams([...here()].filter(([name]) => OF_THE_PERSON.includes(name))), changes);

// Records a change that the view has already made. Back undoes it, unless it replaces the last.
export function note(changes, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", changed(here(), changes));
  for (const link of document.querySelectorAll("a[data-to]")) link.href = linkTo(JSON.parse(link.dataset.to));
}

// The attributes of a link that keeps up with such changes.
export const leadingTo = (changes) => ({ href: linkTo(changes), "data-to": JSON.stringify(changes) });

// What steers a list, as the service takes it. What is not named is left to the service.
export function steering(place = here()) {
  return {
    ...(place.has("diversity") && { diversity: Number(place.get("diversity")) }),
    ...Object.fromEntries(["more", "where", "at_most"].map((name) => [name, place.getAll(name)])),
    repeats: place.has("repeats"),
  };
}
