// Drives @actions/cache: `save KEY DIR`, `restore KEY DIR`, or `sign PORT` for a container in Azurite.
import { restoreCache, saveCache } from '@actions/cache';
import { BlobServiceClient, ContainerSASPermissions, StorageSharedKeyCredential } from '@azure/storage-blob';

const [command, key, dir] = process.argv.slice(2);
if (command === 'sign') {
  const credential = new StorageSharedKeyCredential('test', 'dGVzdA==');
  const container = new BlobServiceClient(`http://127.0.0.1:${key}/test`, credential).getContainerClient('cache');
  await container.create();
  const expiresOn = new Date(Date.now() + 3_600_000);
  console.log(await container.generateSasUrl({ permissions: ContainerSASPermissions.parse('rcw'), expiresOn }));
} else if (command === 'save') {
  process.exitCode = (await saveCache([dir], key)) === -1 ? 1 : 0;
} else {
  process.exitCode = (await restoreCache([dir], key)) === key ? 0 : 1;
}
// As actions/cache does, since an idle connection would keep the process alive for minutes.
process.exit();
