import type { Kernel } from '@jupyterlab/services';
import type { Documents } from './documents';
import type { KernelLink } from './link';
import type { PageRequest } from './protocol';

// Jupyter Server closes a connection that sends it more than 10 MB at once.
const MAX_REPLY_BYTES = 9_000_000;

async function execute(kernel: Kernel.IKernelConnection, code: string): Promise<void> {
  const request = { code, store_history: false, stop_on_error: false, allow_stdin: false };
  const { content } = await kernel.requestExecute(request).done;
  // A failed cell aborts the requests queued behind it.
  if (content.status !== 'ok' && content.status !== 'error') {
    await execute(kernel, code);
  }
}

/** Answers what the kernel asks of this page. */
export async function servePage(link: KernelLink, documents: Documents, request: PageRequest): Promise<void> {
  if (request.page && request.page !== link.kernel.clientId) {
    return;
  }
  try {
    if (request.op === 'execute') {
      execute(link.kernel, request.code!).catch(() => undefined);
      return link.tell('reply', { id: request.id });
    }
    const value = await documents.serve(request);
    if (new Blob([JSON.stringify(value ?? null)]).size > MAX_REPLY_BYTES) {
      throw new Error(`the browser cannot send over 9 MB of ${request.path}. Save and close it first`);
    }
    link.tell('reply', { id: request.id, value });
  } catch (error) {
    link.tell('reply', { id: request.id, error: (error as Error).message });
  }
}
