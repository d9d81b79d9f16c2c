import { testHalf } from './suite.mjs';

testHalf(1);
