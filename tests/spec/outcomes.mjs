// Judges what a runner says of each command, and keeps the totals.
//
// An outcome is {is, why, values, refused}. `is` is ok, trap, exhaustion, exception, unlinkable,
// uncompiled or unsupported. `refused` is the message of a pass that would not take the module,
// which then ran as it is.
import { matches } from './values.mjs';

export class Tally {
  passed = 0;
  failures = [];
  /** For each reason, how many were skipped in each file. */
  skips = new Map();

  fail(file, line, why) {
    this.failures.push(`${file}:${line}: ${why}`);
  }

  skip(file, reason, count = 1) {
    const files = this.skips.get(reason) ?? this.skips.set(reason, new Map()).get(reason);
    files.set(file, (files.get(file) ?? 0) + count);
  }

  /** @param {number} limit How many failures, and files for a reason, to name. */
  format(title, limit) {
    const sum = (counts) => [...counts.values()].reduce((a, b) => a + b, 0);
    const some = (items) =>
      items.length > limit ? [...items.slice(0, limit), `and ${items.length - limit} more`] : items;
    const skipped = sum([...this.skips.values()].map(sum));
    return [
      `${title}: ${this.passed} passed, ${skipped} skipped, ${this.failures.length} failed`,
      ...[...this.skips].map(
        ([reason, files]) =>
          `  skipped ${sum(files)}: ${reason} (${some([...files.keys()].sort()).join(', ')})`,
      ),
      ...some(this.failures.toSorted()).map((failure) => `  FAILED ${failure}`),
    ].join('\n');
  }
}

/** Why an outcome is not the one that the script asks for, or undefined if it is. */
function fault({ expect, results }, { is, why, values }) {
  if (is !== expect) return why ? `${is}: ${why}` : `${is}, not ${expect}`;
  const right = (pattern, i) => matches(pattern, values[i]);
  if (results && !(results.length === values.length && results.every(right))) {
    return `gave ${JSON.stringify(values)}, not ${JSON.stringify(results)}`;
  }
}

const counts = ({ type, host }) => type !== 'register' && !host;

/** Without its numbers and names, so that like reasons are listed once. */
const general = (why) =>
  why
    .replace(
      /^(uncompiled: )?(WebAssembly\.Module\(\): )?(Compiling function #\d+\S* failed: )?/,
      '',
    )
    .replace(/ ?(@\+\d+|\(at offset \w+\)|at offset \d+|offset 0x\w+:|function\[\d+\]\S*)/g, '')
    .replace(/^\d+: /, '')
    .replace(/^gave .*/, 'gives other results');

/** Tallies a run with no pass. What the engine gets wrong by itself is skipped, with the reason. */
export function judgeBaseline(tally, script, outcomes) {
  const faults = script.commands.map((command, i) => fault(command, outcomes[i]));
  script.commands.forEach((command, i) => {
    if (!counts(command)) return;
    if (faults[i]) tally.skip(script.name, general(faults[command.instance] ?? faults[i]));
    else tally.passed++;
  });
}

/** The reason that a pass's entry gives for leaving out a file, or one line of it. */
export const excuse = (pass, script, line) =>
  pass.skip?.[script.name] ?? pass.skip?.[`${script.name}:${line}`];

/** Tallies a run after a pass: whatever was right in the baseline must be right, and trap alike. */
export function judgePass(tally, pass, script, baseline, outcomes) {
  const failedModules = new Set();
  script.commands.forEach((command, i) => {
    if (!counts(command)) return;
    if (fault(command, baseline[i])) {
      return tally.skip('see above', 'the engine fails it without a pass');
    }
    const { refused } = outcomes[command.instance ?? i];
    const reason = excuse(pass, script, command.line);
    if (reason) return tally.skip(script.name, reason);
    if (refused && pass.refuses?.test(refused)) return tally.skip(script.name, general(refused));

    const otherTrap = command.expect === 'trap' && outcomes[i].why !== baseline[i].why;
    const why =
      (refused && `the pass refused it: ${refused}`) ||
      fault(command, outcomes[i]) ||
      (otherTrap && `traps with "${outcomes[i].why}", not "${baseline[i].why}"`);
    if (!why) return tally.passed++;
    if (command.type === 'module') failedModules.add(i);
    if (!failedModules.has(command.instance)) tally.fail(script.name, command.line, why);
  });
}
