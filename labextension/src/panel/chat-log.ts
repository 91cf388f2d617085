import { element } from '../cards/dom';
import { RunView } from '../cards/run-view';
import { TranscriptView } from '../cards/transcript';
import type { Connection } from '../connection';
import type { RunEvent } from '../protocol';
import type { Run } from '../run';
import type { Picks } from './pickers';

interface State {
  conversation: number | null;
  events: RunEvent[];
  settings: Picks;
}

/** One kernel's conversation: what is stored of it, then the runs that this page has seen, from chat and cells. */
export class ChatLog {
  readonly node = element('div', 'cl-chat-log');
  conversation: number | null = null;
  settings: Picks | null = null;
  /** Whether the kernel may know more than is shown. */
  isStale = true;

  private isLoaded = false;
  private live = new Map<Run, HTMLElement>();

  constructor(
    readonly connection: Connection,
    private showQuestion: () => void,
  ) {
    connection.runs.forEach(run => this.follow(run));
    connection.runOpened.connect((_, run) => this.follow(run));
    connection.changed.connect(() => (this.isStale ||= connection.availability !== 'ready'));
  }

  private follow(run: Run): void {
    const task = run.state?.task;
    if (!task && run.state?.origin === 'cell') {
      return;
    }
    const view = new RunView(run, this.showQuestion);
    const node = element('div', '', task && element('div', 'cl-task', task), view.node);
    this.live.set(run, node);
    this.node.append(node);
    run.subscribe(() => {
      if (run.closed && this.live.delete(run)) {
        this.isStale = true;
        this.connection.changed.emit();
      }
    });
  }

  /** With `afresh`, all that is shown gives way to the kernel's conversation. */
  async refresh(afresh = false): Promise<void> {
    this.isStale = false;
    afresh ||= !this.isLoaded;
    const state = await this.connection.chat<State>('state', { shown: afresh ? null : this.conversation });
    // A conversation that began here, or ended here, is on the page already.
    if (afresh || (state.conversation && this.conversation && state.conversation !== this.conversation)) {
      const stored = new TranscriptView();
      stored.draw(state.events);
      this.node.replaceChildren(...(state.events.length ? [stored.node] : []), ...this.live.values());
    }
    [this.conversation, this.settings, this.isLoaded] = [state.conversation, state.settings, true];
  }
}
