import { defineFeature } from "../core/feature.ts";
import * as blobs from "./blobs.ts";

export default defineFeature({
  rules: {
    upload_attachment: blobs.registerUpload,
    download_attachment: blobs.describeBlob,
    get_attachment: blobs.readBlob,
  },
});
