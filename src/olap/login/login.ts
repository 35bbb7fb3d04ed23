/** Sends an Authorization header with no body, on the request's own connection, and gives the WWW-Authenticate. */
type Challenge = (authorization: string) => Promise<string>;

/** Gives the Authorization header for one request. The request is sent once, and only after this has returned. */
export type Credentials = (challenge: Challenge) => Promise<string | undefined>;
