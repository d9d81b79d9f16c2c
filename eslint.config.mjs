import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['build*/', 'tests/programs/', 'tests/fixtures/'] },
  js.configs.recommended,
  {
    // tsc checks the use of each host's globals more closely than a list by folder could.
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
    rules: {
      eqeqeq: ['error', 'smart'],
      'no-unused-vars': ['error', { argsIgnorePattern: '^_' }],
      'no-var': 'error',
      'prefer-const': 'error',
    },
  },
];
