// `wasmscope debug`, driven by the client that VS Code publishes for testing adapters.
import { DebugClient } from '@vscode/debugadapter-testsupport';
import { wasmscopeBin } from './paths.mjs';

export class Debugger extends DebugClient {
  /** What it has written to the console. */
  output = '';

  /** @param {import('./sandbox.mjs').Sandbox} box Has the default recording. */
  constructor(box) {
    super(wasmscopeBin, 'debug', 'wasmscope', { cwd: box.dir, env: box.env }, true);
    this.defaultTimeout = 600_000;
    this.on('output', ({ body }) => (this.output += body.output));
  }

  /** @returns {number} */
  get pid() {
    return Reflect.get(this, '_adapterProcess').pid;
  }

  /**
   * @param {object} [launch]
   * @param {() => Promise<unknown>} [configure] Sets the first breakpoints.
   */
  async begin(launch = {}, configure) {
    await this.start();
    await Promise.all([this.waitForEvent('initialized'), this.initializeRequest()]);
    await this.launchRequest(launch);
    await configure?.();
    return this.move('configurationDone');
  }

  /**
   * Sends a request that moves, and gives the event and the innermost frame where it stops.
   * @param {string} command
   * @param {object} [args]
   */
  async move(command, args) {
    const [{ body }] = await Promise.all([
      this.waitForEvent('stopped'),
      this.send(command, { threadId: 1, ...args }),
    ]);
    const { stackFrames } = (await this.stackTraceRequest({ threadId: 1 })).body;
    return { ...body, ...stackFrames[0], stackFrames };
  }

  /** @param {string} expression */
  async value(expression, frameId = 1) {
    return (await this.evaluateRequest({ expression, frameId })).body.result;
  }

  /** @param {number} variablesReference */
  async children(variablesReference) {
    return (await this.variablesRequest({ variablesReference })).body.variables;
  }

  async locals(frameId = 1) {
    return this.children((await this.scopesRequest({ frameId })).body.scopes[0].variablesReference);
  }

  /**
   * Sets the one data breakpoint.
   * @param {object} datum The arguments of dataBreakpointInfo.
   */
  async watch(datum, accessType = 'write') {
    const { dataId } = (await this.send('dataBreakpointInfo', datum)).body;
    await this.send('setDataBreakpoints', { breakpoints: [{ dataId, accessType }] });
  }
}
