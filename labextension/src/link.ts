import type { Kernel, KernelMessage } from '@jupyterlab/services';
import type { News } from './protocol';

/**
 * Requests go over the control channel, because a running cell holds the shell channel.
 * This file imports only types, so that the cell's widget can bundle it.
 */
export class KernelLink {
  constructor(readonly kernel: Kernel.IKernelConnection) {}

  request<Reply = object>(op: string, content: object = {}): Promise<Reply> {
    const header = {
      msg_id: crypto.getRandomValues(new Uint32Array(4)).join('-'),
      msg_type: 'codeloop_request',
      session: this.kernel.clientId,
      username: this.kernel.username,
      date: new Date().toISOString(),
      version: '5.3',
    };
    const message = {
      channel: 'control',
      header,
      parent_header: {},
      metadata: {},
      content: { op, ...content },
    };
    return new Promise((resolve, reject) => {
      const future = this.kernel.sendControlMessage(
        message as unknown as KernelMessage.IControlMessage,
        true,
      );
      // The kernel sends no "idle" for these requests, so `done` settles only if the kernel goes away.
      future.done.catch(() => reject(new Error('The kernel has stopped.')));
      future.onReply = reply => {
        const body = reply.content as unknown as Reply & { status: string; evalue?: string };
        if (body.status === 'ok') {
          resolve(body);
        } else {
          reject(new Error(body.evalue));
        }
        future.dispose();
      };
    });
  }

  /** For a request whose only possible failure is a kernel that has gone, and its run with it. */
  tell(op: string, content: object): void {
    this.request(op, content).catch(() => undefined);
  }

  /** Returns a function that stops listening. */
  listen(hear: (news: News) => void): () => void {
    const slot = (_: unknown, message: KernelMessage.IIOPubMessage) => {
      if ((message.header.msg_type as string) === 'codeloop_event') {
        hear(message.content as News);
      }
    };
    this.kernel.iopubMessage.connect(slot);
    return () => this.kernel.iopubMessage.disconnect(slot);
  }
}
