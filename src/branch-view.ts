import fs from 'node:fs';
import { join } from 'node:path';
import { ArchiveFolder, INDEX, listMarkdown } from './archive-folder.js';
import { removeFile, whenFree } from './files.js';

/** The folder in a checkout that mirrors the pages of the clone's copy, so that `@` can reach them. */
export const VIEW = '.cam';

export function updateView(archiveDir: string, checkout: string): void {
  const [source, root] = [new ArchiveFolder(archiveDir), new ArchiveFolder(checkout)];
  if (!source.stat(INDEX)) return;
  const view = new ArchiveFolder(root.checkFolder(VIEW));
  const names = new Set([INDEX, ...listMarkdown(source)]);
  for (const name of listMarkdown(view)) if (!names.has(name)) removeFile(view.resolve(name), view.dir);
  fs.mkdirSync(view.dir, { recursive: true });
  // First, so that git never sees a page.
  if (!view.stat('.gitignore')?.size) fs.writeFileSync(view.resolve('.gitignore'), '*\n');
  for (const name of names) {
    const [page, mirror] = [source.stat(name), view.stat(name)];
    if (!page || (mirror?.size === page.size && Math.abs(mirror.mtimeMs - page.mtimeMs) < 2)) continue;
    fs.mkdirSync(join(view.resolve(name), '..'), { recursive: true });
    whenFree(view.resolve(name), () => {
      fs.copyFileSync(source.resolve(name), view.resolve(name), fs.constants.COPYFILE_FICLONE);
      fs.utimesSync(view.resolve(name), page.mtime, page.mtime);
    });
  }
}
