// Drives CloudBolt's own client, unmodified, against the server at $URL.
const assert = require("node:assert/strict");
const { setTimeout: sleep } = require("node:timers/promises");

// It is built for browsers, so Node needs a `self` and an HTTP adapter.
globalThis.self = globalThis;
const api = require("@cloudbolt/js-sdk").createApi();
Object.assign(api.base.instance.defaults, {
  baseURL: `${process.env.URL}/api`,
  adapter: require("axios/lib/adapters/http"),
  proxy: false,
});
const { cmp } = api.v3;
const { FilterExpressionBuilder, ResponseParser, RestOptionsBuilder } = api.base.helpers;

const idOf = (link) => link.href.split("/").at(-2);
const names = (page) => page.items.map((item) => item.name);
const refusal = (call) => call.then(() => assert.fail("It was not refused."), ResponseParser.getErrorMessage);

async function until(look) {
  for (let tries = 0; tries < 600; tries++) {
    const found = await look();
    if (found) return found;
    await sleep(200);
  }
  assert.fail(`This never held: ${look}`);
}

async function signIn() {
  assert.match(await refusal(cmp.apiToken.obtainToken("ann@example.com", "a guess")), /password is wrong/);
  api.base.setAuthHeader(await cmp.apiToken.obtainToken("ann@example.com", process.env.PASSWORD));
  api.base.setAuthHeader(await cmp.apiToken.refreshToken());
  assert.equal((await cmp.users.getCurrentUser()).username, "ann@example.com");
}

async function listFilterAndPage() {
  const second = await cmp.environments.list(new RestOptionsBuilder().page(2, 2).sortBy(["name"], [true]).build());
  assert.deepEqual(names(second), ["prod", "dev"]);
  assert.deepEqual([second.pageInfo.page, second.pageInfo.totalElements, second.pageInfo.nextPage], [2, 4, ""]);
  assert.match(second.pageInfo.previousPage, /page=1/);

  const filtered = async (filter, options) => names(await cmp.environments.list(filter.build(options)));
  const filter = () => new FilterExpressionBuilder();
  const [group] = (await cmp.groups.list(filter().withFieldEquals("name", "platform").build())).items;
  assert.deepEqual(await filtered(filter().withFieldILike("name", "ST").withFieldNotIn("name", ["test"])), ["staging"]);
  const either = filter().withFieldIn("name", ["prod", "test"]).withGlobalIdIn("groups", [group.id]);
  assert.deepEqual(await filtered(either, { join: "or", includeKey: true }), ["dev", "prod", "test"]);
  assert.deepEqual(names(await cmp.catalogBlueprints.list()), ["Echo"]);
  return group;
}

async function deployUntilPaused(group, text) {
  const [blueprint] = (await cmp.blueprints.list({ filter: "name:Echo" })).items;
  const asked = { group: group._links.self.href };
  const key = `tfoperation-${blueprint.deploymentItems[0].id.toLowerCase()}`;
  assert.ok((await cmp.blueprints.deploymentSchema(blueprint.id, asked)).deploymentItems[key].parameters.text.required);
  assert.match(await refusal(cmp.blueprints.deploy(blueprint.id, asked)), /^Missing Required Deployment Items/);

  const payload = await cmp.blueprints.samplePayload(blueprint.id, asked);
  payload.deploymentItems[key].parameters.text = text;
  const order = await cmp.blueprints.deploy(blueprint.id, payload);
  const job = await until(async () => (await cmp.jobs.list({ filter: "status:PAUSED" })).items[0]);
  assert.equal(idOf(job._links.order), order.id);
  assert.equal((await cmp.orders.get(order.id)).status, "ACTIVE");
  return { order, job };
}

const ended = (service, id) =>
  until(async () => {
    const found = await service.get(id);
    return ["SUCCESS", "FAILURE", "CANCELED"].includes(found.status) && found.status;
  });

async function exportAndImport() {
  api.base.setAuthHeader(await cmp.apiToken.obtainToken("admin", process.env.PASSWORD));
  const [blueprint] = (await cmp.blueprints.list({ filter: "name:Echo" })).items;
  // The client saves a zip by clicking a link. Node's adapter knows no blobs, and takes its own kind of form.
  const saved = {};
  globalThis.document = { createElement: () => ({ click() { saved.name = this.download; } }) };
  URL.createObjectURL = (blob) => String((saved.blob = blob));
  api.base.instance.interceptors.request.use(async (request) => {
    if (request.responseType === "blob") request.responseType = "arraybuffer";
    if (request.data instanceof FormData) {
      const encoded = new Response(request.data);
      request.headers["Content-Type"] = encoded.headers.get("Content-Type");
      request.data = Buffer.from(await encoded.arrayBuffer());
    }
    return request;
  });
  await cmp.blueprints.export(blueprint.id, { instanceSpecificInfo: true });
  assert.equal(saved.name, "echo.zip");

  await api.base.crud.upload("v3/cmp/blueprints", new File([saved.blob], saved.name), "zipFile");
  const [item] = (await api.base.crud.getItems(`v3/cmp/blueprints/${blueprint.id}/tierItems`)).items;
  assert.equal(item.sourceKind, "zip");
  await until(async () => (await cmp.blueprints.get(blueprint.id)).isOrderable);
}

async function main() {
  await exportAndImport();
  await signIn();
  const group = await listFilterAndPage();

  const kept = await deployUntilPaused(group, "héllo");
  await cmp.jobs.resume(kept.job.id, { resume_type: "RUNNING" });
  assert.equal(await ended(cmp.orders, kept.order.id), "SUCCESS");
  assert.match((await cmp.jobs.get(kept.job.id, { includeProgress: "Y" })).progressMessages.join("\n"), /1 added/);

  const dropped = await deployUntilPaused(group, "never");
  await cmp.jobs.cancel({ jobs: [dropped.job._links.self.href] });
  assert.equal(await ended(cmp.orders, dropped.order.id), "CANCELED");

  const resource = await cmp.resources.get(idOf(kept.order._links.resource));
  const outputs = await api.base.crud.getItemByEndpoint(`v3/cmp/resources/${idOf(resource._links.subResources[0])}/outputs`);
  assert.deepEqual([resource.status, outputs], ["ACTIVE", { text: "héllo" }]);

  const action = resource._links.actions.find((link) => link.title === "Delete");
  const { results } = await cmp.resourceActions.run(idOf(action), { resources: [resource._links.self.href] });
  assert.equal(await ended(cmp.jobs, results.job.id), "SUCCESS");
  console.log((await cmp.resources.get(resource.id)).status);
}

main().catch((error) => {
  console.error(error.response?.data ?? "", error.stack);
  process.exit(1);
});
