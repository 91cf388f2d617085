import { PathExt } from '@jupyterlab/coreutils';
import type { INotebookTracker } from '@jupyterlab/notebook';
import { button, element } from '../cards/dom';
import type { Connection } from '../connection';
import type { Kernels } from '../kernels';
import { ChatLog } from './chat-log';
import { Composer } from './composer';
import { conversationList, type StoredConversation } from './conversations';
import { Pickers } from './pickers';
import { suggest } from './suggestions';
import { Tab } from './tab';
import { unavailable } from './unavailable';

// Within this many pixels of the end, the chat keeps scrolling as it grows.
const FOLLOW_PIXELS = 60;

export class ChatTab extends Tab {
  readonly pickers = new Pickers(provider => this.kernels.current().chat('models', { provider }));
  private logs = new WeakMap<Connection, ChatLog>();
  private shown: ChatLog | null = null;
  private drawnState = '';
  private isRestored = false;
  private where = element('span', 'cl-grow cl-clip cl-listing-title');
  private notice = element('div', '');
  private content = element('div', '');
  private scroller = element('div', 'cl-scroll', this.notice, this.content);
  private history = button('History', 'cl-quiet', () => void this.attempt(() => this.toggleHistory()));
  private composer: Composer;

  constructor(
    private kernels: Kernels,
    notebooks: INotebookTracker,
    restored: Promise<unknown>,
    private showQuestion: () => void,
  ) {
    super('Chat', 'cl-chat');
    const send = () => this.send(this.composer.take());
    this.composer = new Composer(send, (before, word) =>
      suggest(before, word, kernels.current(), notebooks.currentWidget?.model ?? null),
    );
    const begin = button('New', 'cl-quiet', () => void this.attempt(() => this.manage('resume', null)));
    this.pickers.node.append(button('Send', 'cl-primary', send));
    this.node.append(element('div', 'cl-row', this.where, begin, this.history), this.scroller);
    this.node.append(this.problem, this.composer.node, this.pickers.node);
    this.followGrowth();
    kernels.added.connect((_, connection) => this.logOf(connection));
    kernels.changed.connect(() => this.update());
    // Until the notebooks are back, it would seem that the chat needs a kernel of its own.
    void restored.then(() => {
      this.isRestored = true;
      this.update();
    });
  }

  /** Put text in the input, for the user to send. */
  draft(text: string): void {
    const { input } = this.composer;
    input.value = [input.value.trim(), text].filter(Boolean).join('\n');
    input.focus();
  }

  send(text: string): void {
    const log = this.logOf(this.kernels.current());
    const deliver = async () => {
      if (!(await log.connection.settled())) {
        this.draft(text);
        return;
      }
      if (log.isStale) {
        await log.refresh().catch(() => undefined); // The message itself may mend what is wrong.
      }
      this.showContent(log.node);
      this.scroller.scrollTop = this.scroller.scrollHeight;
      await log.connection.chat('send', {
        text,
        pickers: this.pickers.picks,
        conversation: log.conversation,
      });
    };
    if (text) {
      void this.attempt(deliver);
    }
  }

  protected onAfterShow(): void {
    this.update();
  }

  protected onActivateRequest(): void {
    this.composer.input.focus();
  }

  protected onUpdateRequest(): void {
    if (!this.isVisible || !this.isRestored) {
      return;
    }
    const connection = this.kernels.current();
    const log = this.logOf(connection);
    const state = `${connection.availability} ${connection.session.isReady}`;
    if (log !== this.shown || state !== this.drawnState) {
      this.notice.replaceChildren(unavailable(connection, this.kernels));
      this.showContent(log.node);
      this.problem.hidden = true;
      [this.shown, this.drawnState] = [log, state];
    }
    const folder = PathExt.dirname(connection.session.path);
    this.where.textContent = this.kernels.isOwn(connection)
      ? `Own kernel in /${folder}`
      : connection.session.name;
    this.pickers.showConfigured(log.settings);
    if (log.isStale && connection.availability === 'ready') {
      log.refresh().then(
        () => this.update(),
        error => this.report(error),
      );
    }
  }

  private logOf(connection: Connection): ChatLog {
    if (!this.logs.has(connection)) {
      this.logs.set(connection, new ChatLog(connection, this.showQuestion));
    }
    return this.logs.get(connection)!;
  }

  private showContent(node: HTMLElement): void {
    if (this.content.firstChild !== node) {
      this.content.replaceChildren(node);
    }
    this.history.textContent = node.matches('.cl-chat-log') ? 'History' : 'Back';
  }

  private followGrowth(): void {
    const { scroller } = this;
    let height = 0;
    new ResizeObserver(() => {
      if (
        this.content.firstElementChild?.matches('.cl-chat-log') &&
        scroller.scrollTop + scroller.clientHeight > height - FOLLOW_PIXELS
      ) {
        scroller.scrollTop = scroller.scrollHeight;
      }
      height = scroller.scrollHeight;
    }).observe(this.content);
  }

  private async toggleHistory(): Promise<void> {
    const log = this.logOf(this.kernels.current());
    return log.node.isConnected ? this.listConversations(log) : this.showContent(log.node);
  }

  private async listConversations(log: ChatLog): Promise<void> {
    const conversations = await log.connection.chat<StoredConversation[]>('conversations');
    this.showContent(
      conversationList(conversations, (method, id) => void this.attempt(() => this.manage(method, id))),
    );
    this.scroller.scrollTop = 0;
  }

  private async manage(method: 'resume' | 'delete', conversation: number | null): Promise<void> {
    const log = this.logOf(this.kernels.current());
    await log.connection.chat(method, { conversation });
    await log.refresh(true);
    return method === 'delete' ? this.listConversations(log) : this.showContent(log.node);
  }
}
