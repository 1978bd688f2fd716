// A command line for @actions/cache:
//
//   save KEY DIR
//   restore KEY DIR
//   sign PORT         creates a container in Azurite, and prints its signed URL
import { restoreCache, saveCache } from '@actions/cache';
import {
  BlobServiceClient,
  ContainerSASPermissions,
  StorageSharedKeyCredential,
} from '@azure/storage-blob';

const HOUR_MS = 3_600_000;
/** What `saveCache` returns in place of an entry's ID. */
const NOT_SAVED = -1;

async function sign(port) {
  const credential = new StorageSharedKeyCredential('test', 'dGVzdA==');
  const service = new BlobServiceClient(`http://127.0.0.1:${port}/test`, credential);
  const container = service.getContainerClient('cache');
  await container.create();
  const permissions = ContainerSASPermissions.parse('rcw');
  const expiresOn = new Date(Date.now() + HOUR_MS);
  console.log(await container.generateSasUrl({ permissions, expiresOn }));
}

async function save(key, dir) {
  const id = await saveCache([dir], key);
  if (id === NOT_SAVED) process.exitCode = 1;
}

async function restore(key, dir) {
  const matchedKey = await restoreCache([dir], key);
  if (matchedKey !== key) process.exitCode = 1;
}

const commands = { sign, save, restore };
const [command, ...args] = process.argv.slice(2);
await commands[command](...args);
// An idle connection would keep the process alive for minutes. actions/cache exits like this too.
process.exit();
