// All that the page says, with a file for each view. A phrase is given in Chinese, then in English.
import activity from "./phrases/activity.js";
import aliases from "./phrases/aliases.js";
import corrections from "./phrases/corrections.js";
import dictionary from "./phrases/dictionary.js";
import errors from "./phrases/errors.js";
import files from "./phrases/files.js";
import frame from "./phrases/frame.js";
import products from "./phrases/products.js";
import releases from "./phrases/releases.js";
import saving from "./phrases/saving.js";
import search from "./phrases/search.js";
import terms from "./phrases/terms.js";
import texts from "./phrases/texts.js";
import trends from "./phrases/trends.js";
import upload from "./phrases/upload.js";

export const PHRASES = {
  ...activity,
  ...aliases,
  ...corrections,
  ...dictionary,
  ...errors,
  ...files,
  ...frame,
  ...products,
  ...releases,
  ...saving,
  ...search,
  ...terms,
  ...texts,
  ...trends,
  ...upload,
};
