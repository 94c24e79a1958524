// Asks the server.

/** @type {(path: string, headers?: HeadersInit) => Promise<Response>} */
export async function request(path, headers) {
  const response = await fetch(path, { headers }).catch(() => {
    throw new Error(`The dashboard has stopped. Start it again with: tokenstamp dashboard --port ${location.port}`);
  });
  if (response.status >= 400) {
    throw new Error((await response.json()).error);
  }
  return response;
}

/** @type {(error: unknown) => string} */
export const describe = (error) => (error instanceof Error ? error.message : String(error));
