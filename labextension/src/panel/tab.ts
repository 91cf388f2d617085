import { Poll } from '@lumino/polling';
import { Widget } from '@lumino/widgets';
import { element, withCode } from '../cards/dom';

const POLL_MILLISECONDS = 2000;

export function localTime(stored: string): string {
  return new Date(stored).toLocaleString(undefined, { dateStyle: 'short', timeStyle: 'medium' });
}

/** A tab of the side panel, with a line for what went wrong. */
export class Tab extends Widget {
  protected problem = Object.assign(element('div', 'cl-line cl-error'), { role: 'alert', hidden: true });

  constructor(label: string, look: string) {
    super({ node: element('div', `cl-root cl-tab ${look}`) });
    this.title.label = label;
  }

  protected async attempt(work: () => Promise<unknown>): Promise<void> {
    this.problem.hidden = true;
    await work().catch(error => this.report(error));
  }

  protected report(error: Error): void {
    this.problem.replaceChildren(element('span', '', ...withCode(error.message)));
    this.problem.hidden = false;
  }
}

/** A tab that keeps itself up to date while it can be seen. */
export abstract class LiveTab extends Tab {
  private pollFailed = false;
  readonly poll = new Poll({
    factory: async () => {
      try {
        await this.load();
        this.problem.hidden ||= this.pollFailed;
        this.pollFailed = false;
      } catch (error) {
        this.pollFailed = true;
        this.report(error as Error);
      }
    },
    frequency: { interval: POLL_MILLISECONDS, backoff: false },
    standby: () => !this.isVisible || 'when-hidden',
  });

  protected abstract load(): Promise<void>;

  protected onAfterShow(): void {
    void this.poll.refresh();
  }
}
