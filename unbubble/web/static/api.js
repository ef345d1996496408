// Calls the service. A failure becomes an Error whose message can be shown as it is.

export async function call(path, { query = {}, body, method = body ? "POST" : "GET" } = {}) {
  const token = sessionStorage.getItem("token");
  const headers = { ...(body && { "Content-Type": "application/json" }), ...(token && { Authorization: `Bearer ${token}` }) };
  const parameters = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  const response = await fetch(`api/${path}?${parameters}`, { method, headers, body: body && JSON.stringify(body) }).catch(() => {
    throw new Error("The service can't be reached. Is `unbubble serve` still running?");
  });
  const answer = await response.json().catch(() => null);
  if (response.ok) return answer;
  throw Object.assign(new Error(answer?.detail ?? `The service failed (${response.status}).`), { status: response.status });
}

export const ofUser = (user, what) => `users/${encodeURIComponent(user)}/${what}`;
