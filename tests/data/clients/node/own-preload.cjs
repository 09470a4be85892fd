// The application's own preload, for undisturbed.cjs.
exports.format = (error) => `formatted: ${error.message}`;
Error.prepareStackTrace = exports.format;
Error.stackTraceLimit = 1;
