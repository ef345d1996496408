// Where the page is, kept in the address so that Back and bookmarks work.

export const here = () => new URLSearchParams(location.hash.slice(1));

export function linkTo(changes) {
  const kept = [...here()].filter(([name]) => name === "user" || name === "guest");
  return `#${new URLSearchParams([...kept, ...Object.entries(changes)])}`;
}
