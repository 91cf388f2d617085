import type { JupyterFrontEnd } from '@jupyterlab/application';
import { SessionContext, type ISessionContext } from '@jupyterlab/apputils';
import { PathExt } from '@jupyterlab/coreutils';
import type { INotebookTracker } from '@jupyterlab/notebook';
import { Signal } from '@lumino/signaling';
import { Connection } from './connection';
import type { Documents } from './documents';
import type { Run } from './run';

const OWN_SESSION_NAME = 'CodeLoop chat';

/** Every kernel that this page talks to, and the one that the chat talks to now. */
export class Kernels {
  readonly added = new Signal<this, Connection>(this);
  /** The current kernel, or any kernel's state or runs. */
  readonly changed = new Signal<this, void>(this);

  private connections = new Map<ISessionContext, Connection>();
  private ownByFolder = new Map<string, Connection>();
  private passedOver = new WeakSet<Connection>();

  constructor(
    private app: JupyterFrontEnd,
    private notebooks: INotebookTracker,
    private documents: Documents,
    private currentFolder: () => string,
  ) {
    notebooks.widgetAdded.connect((_, notebook) => this.of(notebook.sessionContext));
    notebooks.currentChanged.connect(() => this.changed.emit());
  }

  of(session: ISessionContext): Connection {
    let connection = this.connections.get(session);
    if (!connection) {
      connection = new Connection(session, this.documents);
      this.connections.set(session, connection);
      connection.changed.connect(() => this.changed.emit());
      session.disposed.connect(() => this.connections.delete(session));
      this.added.emit(connection);
    }
    return connection;
  }

  get runs(): Run[] {
    const all = [...this.connections.values()].flatMap(connection => [...connection.runs]);
    return [...new Map(all).values()];
  }

  get all(): Connection[] {
    return [...this.connections.values()];
  }

  /** Starts a kernel of the chat's own where there is no notebook, so ask only when the chat is in use. */
  current(): Connection {
    const notebook = this.notebooks.currentWidget;
    if (!notebook || notebook.isDisposed) {
      const busy = [...this.ownByFolder.values()].find(connection => connection.runs.size);
      return busy ?? this.own(this.currentFolder());
    }
    const connection = this.of(notebook.sessionContext);
    const isPassedOver = this.passedOver.has(connection) && connection.availability !== 'ready';
    return isPassedOver ? this.own(PathExt.dirname(notebook.context.path)) : connection;
  }

  /** Use a kernel of the chat's own in place of this one. */
  passOver(connection: Connection): void {
    this.passedOver.add(connection);
    this.changed.emit();
  }

  isOwn(connection: Connection): boolean {
    return [...this.ownByFolder.values()].includes(connection);
  }

  private own(folder: string): Connection {
    if (!this.ownByFolder.has(folder)) {
      const { sessions, kernelspecs, kernels } = this.app.serviceManager;
      // A session with the same path is found again after a reload.
      const session = new SessionContext({
        sessionManager: sessions,
        specsManager: kernelspecs,
        kernelManager: kernels,
        path: PathExt.join(folder, OWN_SESSION_NAME),
        name: OWN_SESSION_NAME,
        type: 'codeloop',
        kernelPreference: { name: 'python3', autoStartDefault: true },
      });
      this.ownByFolder.set(folder, this.of(session));
      void session.initialize();
    }
    return this.ownByFolder.get(folder)!;
  }
}
