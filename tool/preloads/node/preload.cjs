// Tells `unknot record` which line of the application sends each statement.
//
// Require hooks reach neither ES modules, bundles nor Jest's sandbox, so drivers and test runners
// are recognised by their shape as they are constructed. This file runs in every Node process of
// the command: it only lays the tripwires, and the rest is loaded when one is touched.
'use strict';

const { assignOwn, attempt, onAssignment, wrap } = require('./hooks.cjs');
const notes = require('./notes.cjs');

// Telling Prisma's requests from other async resources takes a look at the stack. Prisma makes
// its pool only during its first request, so a process without a pool gets a few looks.
let looksForPrisma = 200;

/** pg's Client, Pool and Query, knex's builders and Mocha's Runner all extend EventEmitter. */
function watchEmitters() {
  /** @param {any} emitter */
  function recognise(emitter) {
    if ('_pulseQueryQueue' in emitter) {
      require('./pg.cjs').watchClient(emitter);
    } else if ('_pulseQueue' in emitter && 'newClient' in emitter) {
      looksForPrisma = Infinity;
      require('./pg.cjs').watchPool(emitter);
    } else if ('requiresPreparation' in emitter && 'submit' in emitter) {
      require('./pg.cjs').watchQuery(emitter);
    } else if ('toSQL' in emitter && 'queryContext' in emitter && 'then' in emitter) {
      require('./knex.cjs').watchBuilder(emitter);
    } else if ('runSuite' in emitter && 'hookUp' in emitter) {
      require('./tests.cjs').watchMocha(emitter);
    }
  }

  wrap(require('node:events'), 'init', (init, emitter, args) => {
    attempt(() => recognise(emitter));
    return Reflect.apply(init, emitter, args);
  });
}

/**
 * A query of postgres.js extends Promise, and its constructor assigns `tagged`.
 * @param {PromiseConstructor} realmPromise
 */
function watchPromises(realmPromise) {
  onAssignment(realmPromise.prototype, 'tagged', (promise) => {
    if ('cursor' in promise && 'handle' in promise) {
      require('./postgres-js.cjs').watchQuery(promise);
    }
  });
}

/** Jest runs each test file in a context with globals of its own. */
function watchContexts() {
  const vm = require('node:vm');
  wrap(vm, 'createContext', (createContext, self, args) => {
    const context = Reflect.apply(createContext, self, args);
    attempt(() => {
      // The context may have been given another `Promise`; this is the one it was born with.
      watchPromises(vm.runInContext('(async () => {})().constructor', context));
      if (process.env.JEST_WORKER_ID || process.env.VITEST) {
        require('./tests.cjs').watchSandbox(vm.runInContext('this', context));
      }
    });
    return context;
  });
}

/**
 * node:test runs each test, and Prisma each request, through runInAsyncScope. A getter sees that
 * without adding a frame to the trace of a failed test, as a wrapper would.
 */
function watchAsyncResources() {
  const { AsyncResource } = require('node:async_hooks');
  const name = 'runInAsyncScope';
  /** @type {Function} */
  let run = AsyncResource.prototype[name];

  /**
   * @param {any} resource
   * @returns {Function | undefined} what to run in place of the original
   */
  function recognise(resource) {
    if (resource.constructor === AsyncResource && resource !== AsyncResource.prototype) {
      looksForPrisma -= 1;
      return looksForPrisma >= 0 ? require('./prisma.cjs').requestRunner(run) : undefined;
    }
    if (resource.constructor.name === 'Test' && 'subtests' in resource) {
      require('./tests.cjs').watchNodeTest(resource);
    }
    return undefined;
  }

  Object.defineProperty(AsyncResource.prototype, name, {
    configurable: true,
    get() {
      return attempt(() => recognise(this)) ?? run;
    },
    set(value) {
      if (this === AsyncResource.prototype) {
        run = value;
      } else {
        assignOwn(this, name, value);
      }
    },
  });
}

if (notes.areWanted()) {
  attempt(watchEmitters);
  attempt(() => watchPromises(Promise));
  attempt(watchContexts);
  attempt(watchAsyncResources);
}
