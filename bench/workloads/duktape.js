/* global LAPS, printErr */
/* eslint-disable no-var -- Duktape runs ES5 */
// For Duktape: objects, strings, sorting, regular expressions and JSON.
function lap() {
  var words = [];
  var counts = {};
  for (var i = 0; i < 6000; i++) {
    var word = ((i * 7919) % 1009).toString(36) + 'x' + (i % 7);
    words.push({ word: word, at: i });
    counts[word] = (counts[word] || 0) + 1;
  }
  var first = words.slice(0, 1500).sort(function (a, b) {
    return a.word < b.word ? -1 : a.word > b.word ? 1 : a.at - b.at;
  });
  var text = JSON.stringify(JSON.parse(JSON.stringify([first, counts]))).replace(/x[0-3]/g, '_');
  var hash = 0;
  for (i = 0; i < text.length; i += 3) hash = (hash * 31 + text.charCodeAt(i)) | 0;
  return hash;
}

var result;
printErr('@lap');
for (var n = 0; n < LAPS; n++) {
  result = lap();
  printErr('@lap');
}
print('duktape', result);
