// Asks the server.
import { chosen } from "./address.js";

/** What a command must end in to use this dashboard's data folder. The server says. */
export const server = { dataDirFlag: "" };

/** @type {(path: string, headers?: Record<string, string>) => Promise<Response>} */
export async function request(path, headers) {
  const response = await fetch(path, { headers: { ...headers, Authorization: `Bearer ${chosen("token")}` } }).catch(() => {
    const host = location.hostname === "127.0.0.1" ? "" : ` --host ${location.hostname.replace(/[[\]]/g, "")}`;
    throw new Error(`The dashboard has stopped. Start it again with: tokenstamp dashboard${host} --port ${location.port}${server.dataDirFlag}`);
  });
  if (response.status >= 400) {
    throw new Error((await response.json()).error);
  }
  return response;
}

/** @type {(error: unknown) => string} */
export const describe = (error) => (error instanceof Error ? error.message : String(error));
