// Where a statement comes from: taken when the application asks for it, kept until it is sent.
//
// V8 adds the awaiting functions to a stack by following the promise that the running microtask
// will settle. That fails in one common place. When the application awaits a thenable, such as a
// query of Drizzle, `then` runs in a microtask that has no such promise, and the stack shows only
// the ORM. A moment later the promises are linked, from the driver's result to the application's
// `await`. So an empty origin looks again from a microtask whose promise leads into that chain.
'use strict';

const { isPromise } = require('node:util').types;
const { callSites } = require('./call-sites.cjs');
const { MAX_FRAMES, applicationFrames } = require('./frames.cjs');
const { attempt } = require('./hooks.cjs');
const { runningTest } = require('./tests.cjs');

/** @typedef {import('./frames.cjs').Frame} Frame */

// ORMs put dozens of their own frames between the driver and the application.
const MAX_SITES = 200;

const settled = Promise.resolve();

/** @type {Origin | undefined} whose work is running now, inside `Origin.resume` */
let resumed;

/**
 * The sites up to the innermost `Origin.resume`. Those beyond it belong to whoever happened to
 * wake the work, such as the caller that gave a connection back to the pool.
 * @returns {NodeJS.CallSite[]}
 */
function relevantSites() {
  const sites = callSites(MAX_SITES);
  if (!resumed) return sites;
  const end = sites.findIndex(
    (site) => site.getFileName() === __filename && site.getFunctionName() === 'resume',
  );
  return end < 0 ? sites : sites.slice(0, end);
}

class Origin {
  /** @param {Origin} [fallback] stands in if the stack shows nothing of the application */
  constructor(fallback) {
    /** @type {Frame[]} */
    this.frames = applicationFrames(relevantSites());
    /** @type {Origin | undefined} supplies the outer frames */
    this.parent = resumed ?? (this.frames.length === 0 ? fallback : undefined);
    /** @type {string | undefined} */
    this.test = this.parent ? this.parent.test : attempt(runningTest);
  }

  /** @returns {Frame[]} */
  stack() {
    return [...this.frames, ...(this.parent?.stack() ?? [])].slice(0, MAX_FRAMES);
  }

  /** @returns {boolean} */
  isEmpty() {
    return this.stack().length === 0;
  }

  /**
   * Calls a function on behalf of this origin.
   * @param {Function} work
   * @param {unknown} self
   * @param {unknown[]} args
   * @returns {any}
   */
  resume(work, self, args) {
    const outer = resumed;
    resumed = this;
    try {
      return Reflect.apply(work, self, args);
    } finally {
      resumed = outer;
    }
  }

  lookAgain() {
    attempt(() => {
      this.frames = applicationFrames(callSites(MAX_SITES));
    });
  }

  /**
   * If the origin is empty, finds out within two microtasks who awaits `result`.
   * @param {any} result
   * @returns {any} what to hand to the caller in its place
   */
  findAwaiterOf(result) {
    if (!this.isEmpty() || !isPromise(result)) return result;
    // Its own constructor, since each of Jest's sandboxes has another Promise.
    const realmPromise = /** @type {PromiseConstructor} */ (result.constructor);
    // The first microtask lets async functions adopt the promises that they have just returned.
    const linked = realmPromise.resolve().then();
    return linked.then(() => {
      this.lookAgain();
      return result;
    });
  }

  /**
   * If the origin is empty, finds out in the next microtask whom `resolve` would wake.
   * @param {(value: unknown) => unknown} resolve never called
   */
  findAwaiterBehind(resolve) {
    if (!this.isEmpty()) return;
    const neverSettled = settled.then(() => {
      this.lookAgain();
      return new Promise(() => {});
    });
    neverSettled.then(resolve);
  }
}

/** @returns {Promise<void>} settles once every origin that exists now has had its second look */
function afterSecondLooks() {
  return settled.then().then();
}

module.exports = { Origin, afterSecondLooks };
