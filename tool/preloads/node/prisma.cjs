// Prisma batches its requests on the next tick, which cuts the chain of promises between the
// driver and the application. So a request's origin travels in an AsyncLocalStorage instead.
'use strict';

const { AsyncLocalStorage } = require('node:async_hooks');
const { callSites } = require('./call-sites.cjs');
const { attempt } = require('./hooks.cjs');

/** @typedef {import('./origin.cjs').Origin} Origin */

const RUNTIME = /prisma\/(client\/)?runtime\//;

// The preload's own frames between here and the caller of runInAsyncScope, and that caller.
const SITES_TO_CALLER = 6;

const { nextTick } = process;

/** @type {AsyncLocalStorage<{origin: Origin, batch: Origin[]}>} costs nothing until it is run */
const requests = new AsyncLocalStorage();

/** @type {Origin[]} the requests that began since the last tick */
let batch = [];

/**
 * @param {Origin} origin
 * @returns {Origin[]}
 */
function joinBatch(origin) {
  if (batch.length === 0) {
    nextTick(() => {
      batch = [];
    });
  }
  batch.push(origin);
  return batch;
}

/**
 * @param {Function} runInAsyncScope
 * @returns {Function | undefined} a replacement for it, if it is Prisma that wants to call it
 */
function requestRunner(runInAsyncScope) {
  const isPrisma = callSites(SITES_TO_CALLER).some((site) =>
    RUNTIME.test(site.getFileName() ?? ''),
  );
  if (!isPrisma) return undefined;
  const { Origin } = require('./origin.cjs');
  return new Proxy(runInAsyncScope, {
    apply(run, resource, [work, ...rest]) {
      const origin = attempt(() => new Origin());
      if (!origin) return Reflect.apply(run, resource, [work, ...rest]);
      const request = { origin, batch: joinBatch(origin) };
      const tracked = new Proxy(work, {
        apply: (_, self, args) => requests.run(request, Reflect.apply, work, self, args),
      });
      return origin.findAwaiterOf(Reflect.apply(run, resource, [tracked, ...rest]));
    },
  });
}

/**
 * A whole batch runs in the context of its first request, so the answer is certain only if all
 * its requests come from the same line.
 * @returns {Origin | undefined} the request that Prisma is working on
 */
function currentRequest() {
  const request = requests.getStore();
  if (!request) return undefined;
  const line = String(request.origin.stack()[0]);
  const isCertain = request.batch.every((other) => String(other.stack()[0]) === line);
  return isCertain ? request.origin : undefined;
}

module.exports = { currentRequest, requestRunner };
