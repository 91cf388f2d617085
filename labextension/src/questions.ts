import { QuestionDialog } from './dialog';
import type { Run } from './run';

// How long a cell's own widget gets to appear, before a dialog asks instead.
const WIDGET_GRACE_MILLISECONDS = 2500;

/** One run's questions. Notebooks that share a kernel each hear the run, and must not each ask. */
class Asker {
  dialog: QuestionDialog | null = null;
  private copies: Run[] = [];
  private widgetMayCome = true;
  private summoned: string | undefined;

  constructor(private origin: string) {
    setTimeout(() => {
      this.widgetMayCome = false;
      this.update();
    }, WIDGET_GRACE_MILLISECONDS);
  }

  get run(): Run | undefined {
    return this.copies.find(run => !run.closed);
  }

  add(run: Run, origin: string): void {
    this.copies.push(run);
    this.origin = run.state?.client === run.link.kernel.clientId ? origin : this.origin;
    run.subscribe(() => this.update());
  }

  /** Move the open question from its cell to a dialog. */
  summon(): void {
    this.summoned = this.run?.state?.question?.id;
    this.update();
  }

  private update(): void {
    const { run } = this;
    const inCell = this.copies.some(({ state, link: { kernel } }) => {
      const isOwnCell = state?.origin === 'cell' && state.client === kernel.clientId;
      return (isOwnCell && this.widgetMayCome) || state?.watchers.includes(kernel.clientId);
    });
    const open = run?.state?.question;
    const question = inCell && open?.id !== this.summoned ? null : open;
    if (question?.id === this.dialog?.question.id) {
      return;
    }
    this.dialog?.dispose();
    this.dialog = null;
    if (question) {
      this.dialog = new QuestionDialog(
        question,
        this.origin,
        answer => this.run?.answer(question.id, answer),
        () => this.run?.stop(),
      );
      this.dialog[question.id === this.summoned ? 'show' : 'offer']();
    }
  }
}

/** Makes sure that every open question is in front of the user: in its cell, or else in a dialog. */
export class Questions {
  private askers = new Map<string, Asker>();

  follow(run: Run, origin: string): void {
    const asker = this.askers.get(run.id) ?? new Asker(origin);
    this.askers.set(run.id, asker);
    asker.add(run, origin);
    run.subscribe(() => asker.run || this.askers.delete(run.id));
  }

  /** Move the keyboard to the question that is waiting. */
  focus(): void {
    const askers = [...this.askers.values()];
    const dialog = askers.find(asker => asker.dialog)?.dialog;
    const takesFocus = (card: HTMLElement) => {
      card.focus();
      return card === document.activeElement;
    };
    if (dialog) {
      dialog.show();
    } else if (![...document.querySelectorAll<HTMLElement>('.cl-run .cl-card')].some(takesFocus)) {
      // Its cell is collapsed, or in another tab.
      askers.forEach(asker => asker.summon());
    }
  }
}
