import { testHalf } from './suite.mjs';

testHalf(0);
