// Asks the server.
import { chosen } from "./address.js";

/** @type {(path: string, headers?: Record<string, string>) => Promise<Response>} */
export async function request(path, headers) {
  const response = await fetch(path, { headers: { ...headers, Authorization: `Bearer ${chosen("token")}` } }).catch(() => {
    throw new Error(`The dashboard has stopped. Start it again with: tokenstamp dashboard --port ${location.port}`);
  });
  if (response.status >= 400) {
    throw new Error((await response.json()).error);
  }
  return response;
}

/** @type {(error: unknown) => string} */
export const describe = (error) => (error instanceof Error ? error.message : String(error));
