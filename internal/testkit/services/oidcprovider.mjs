// See OIDCProvider in oidcprovider.go. POST /leave/LOGIN removes an account, and GET /refreshes counts the refreshes.
import { pathToFileURL } from "node:url";

const [library, port, redirectURL] = process.argv.slice(1);
const { default: Provider } = await import(pathToFileURL(library).href);

const leavers = new Set();
let refreshes = 0;

const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [
    { client_id: "deedlog", client_secret: "hush", redirect_uris: [redirectURL], grant_types: ["authorization_code", "refresh_token"] },
  ],
  claims: { email: ["email", "email_verified"], groups: ["groups"] },
  pkce: { required: () => true },
  rotateRefreshToken: true,
  findAccount(_, login) {
    const claims = () => ({ sub: login, email: login, email_verified: true, groups: [login.split("@")[0]] });
    return leavers.has(login) ? undefined : { accountId: login, claims };
  },
});

provider.on("refresh_token.consumed", () => refreshes++);
provider.use(async (ctx, next) => {
  if (ctx.path.startsWith("/leave/")) {
    leavers.add(ctx.path.slice("/leave/".length));
    ctx.status = 204;
  } else if (ctx.path === "/refreshes") {
    ctx.body = String(refreshes);
  } else {
    await next();
  }
});
provider.listen(Number(port), "127.0.0.1");
