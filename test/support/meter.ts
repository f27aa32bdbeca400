import { Project } from "../../worker/index.ts";

/** What Cloudflare bills behind the Worker. */
export interface Usage {
  /** Calls, upgrades and alarms. */
  objectRequests: number;
  /** Twenty are billed as one request. */
  socketMessages: number;
  /** The real time that the object's handlers took. */
  busyMs: number;
  objectRowsRead: number;
  /** Setting the alarm counts as one. */
  objectRowsWritten: number;
  d1RowsRead: number;
  d1RowsWritten: number;
  /** Puts and lists, Cloudflare's class A. */
  r2Writes: number;
  r2Reads: number;
}

function noUsage(): Usage {
  return {
    objectRequests: 0,
    socketMessages: 0,
    busyMs: 0,
    objectRowsRead: 0,
    objectRowsWritten: 0,
    d1RowsRead: 0,
    d1RowsWritten: 0,
    r2Writes: 0,
    r2Reads: 0,
  };
}

/**
 * Counts what every object and binding of this isolate uses from now on. It wraps prototypes, which
 * it finds through `env` and the `storage` of any object.
 */
export function startMeter(env: Env, storage: DurableObjectStorage) {
  const usage = noUsage();
  const undo: (() => void)[] = [];
  const cursors: SqlStorageCursor<never>[] = [];

  function wrap(prototype, methods: string[], around): void {
    for (const method of methods) {
      const original = prototype[method];
      prototype[method] = function (...args) {
        return around(() => original.apply(this, args), this);
      };
      undo.unshift(() => Object.assign(prototype, { [method]: original }));
    }
  }

  function count(instance: object, methods: string[], item: keyof Usage): void {
    wrap(Object.getPrototypeOf(instance), methods, (call) => {
      usage[item] += 1;
      return call();
    });
  }

  const handler = (item?: keyof Usage) => async (call) => {
    if (item) usage[item] += 1;
    const fromMs = performance.now();
    try {
      return await call();
    } finally {
      usage.busyMs += performance.now() - fromMs;
      // A cursor knows its rows only once it has been read.
      for (const { rowsRead, rowsWritten } of cursors.splice(0)) {
        usage.objectRowsRead += rowsRead;
        usage.objectRowsWritten += rowsWritten;
      }
    }
  };
  const requests = ["call", "fetch", "alarm", "archive", "peer"];
  wrap(Project.prototype, requests, handler("objectRequests"));
  wrap(Project.prototype, ["webSocketMessage"], handler("socketMessages"));
  wrap(Project.prototype, ["webSocketClose"], handler());
  wrap(Object.getPrototypeOf(storage.sql), ["exec"], (call) => cursors[cursors.push(call()) - 1]);
  count(storage.kv, ["get"], "objectRowsRead");
  count(storage.kv, ["put", "delete"], "objectRowsWritten");
  count(storage, ["getAlarm"], "objectRowsRead");
  count(storage, ["setAlarm"], "objectRowsWritten");
  count(env.ARCHIVE, ["put", "list"], "r2Writes");
  count(env.ARCHIVE, ["get", "head"], "r2Reads");

  async function query(call) {
    const results = await call();
    for (const { meta } of [results].flat()) {
      usage.d1RowsRead += meta.rows_read;
      usage.d1RowsWritten += meta.rows_written;
    }
    return results;
  }
  const statements = Object.getPrototypeOf(env.DIRECTORY.prepare("select 1"));
  wrap(Object.getPrototypeOf(env.DIRECTORY), ["batch"], query);
  wrap(statements, ["all", "run"], query);
  // These two give no counts, so a read is run once more to get them.
  wrap(statements, ["raw", "first"], async (call, statement) => {
    if (!/^\s*(select|with)/i.test(statement.statement)) usage.d1RowsWritten += 1;
    else await statement.all();
    return call();
  });

  return {
    usage,
    [Symbol.dispose](): void {
      for (const restore of undo) restore();
    },
  };
}
