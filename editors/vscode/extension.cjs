// Tells VS Code to start `wasmscope debug` for a launch configuration of the type "wasmscope".
const vscode = require('vscode');

/** @param {import('vscode').ExtensionContext} context */
exports.activate = (context) => {
  context.subscriptions.push(
    vscode.debug.registerDebugAdapterDescriptorFactory('wasmscope', {
      /** @param {import('vscode').DebugSession} session */
      createDebugAdapterDescriptor({ configuration, workspaceFolder }) {
        const {
          wasmscope = 'wasmscope',
          recording = 'wasmscope.wscope',
          options = [],
        } = configuration;
        return new vscode.DebugAdapterExecutable(wasmscope, ['debug', ...options, recording], {
          cwd: workspaceFolder?.uri.fsPath,
        });
      },
    }),
  );
};
