/** Must equal codeloop_jupyter.__version__; a test checks it. */
export const VERSION = '0.1.0';
