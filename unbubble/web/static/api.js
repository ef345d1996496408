// Calls the service. A failure becomes an Error whose message can be shown as it is.

export async function call(path, { query = {}, body, method = body ? "POST" : "GET" } = {}) {
  const token = sessionStorage.getItem("token");
  const headers = { ...(body && { "Content-Type": "application/json" }), ...(token && { Authorization: `Bearer ${token}` }) };
  const parameters = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  const response = await fetch(`api/${path}?${parameters}`, { method, headers, body: body && JSON.stringify(body) }).catch(() => {
    throw new Error("The service can't be reached.");
  });
  const answer = await response.json().catch(() => null);
  if (response.ok) return answer;
  if (response.status === 401) dispatchEvent(new Event("refused"));
  throw Object.assign(new Error(forThePage(answer?.detail) || `The service failed (${response.status}).`), { status: response.status });
}

// Without the sentences that advise a command, which nobody here can run.
export const forThePage = (text) => text?.split(/(?<=\.) /).filter((sentence) => !/`unbubble | --\w/.test(sentence)).join(" ");

export const ofUser = (user, what) => `users/${encodeURIComponent(user)}/${what}`;
