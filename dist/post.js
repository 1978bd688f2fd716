'use strict';

require('./steps.js').post();
